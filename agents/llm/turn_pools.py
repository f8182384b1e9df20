"""A told pool in a game of turns, in words from which the best reply can be worked out."""

import re

from regret_envs.agents.llm.turn_narration import TurnNarrator
from regret_envs.games import Strategy
from regret_envs.games.descriptions import labelled
from regret_envs.games.strategies import move_in_words
from regret_envs.games.trees.values import members_of

_MOST_SITUATIONS = 64  # of a strategy that is spelled out
_EXACT_PHRASES = {
    r"; but with probability ([\d.e-]+) each of its moves slips to another": (
        r". But at each of its turns, with probability \1 it makes another legal move instead, "
        "each of the others being as likely"
    ),
    r"follows one of these, each equally likely:": (
        "keeps to one of these, which was drawn before its first move, each with the same chance:"
    ),
}
# These do not say what is played: a game has many equilibria, and an action is not always legal.
_VAGUE = re.compile(r"plays an equilibrium strategy|always plays \{")


def described_at_turns(member: Strategy, narrator: TurnNarrator) -> str:
    rival = narrator.game.side(1 - narrator.view.seat)
    uniform = f"always plays {move_in_words([1 / rival.actions] * rival.actions)}, at random"
    words = (member.description or "").strip().removesuffix(".")
    words = words.replace(uniform, "picks a legal move at random at each turn, each being as likely")
    if not words or _VAGUE.search(words):
        return _spelled_out(member, narrator)
    for loose, exact in _EXACT_PHRASES.items():
        words = re.sub(loose, exact, words)
    return labelled(words, narrator.side.labels, rival.labels)


def _spelled_out(strategy: Strategy, narrator: TurnNarrator) -> str:
    game, seat = narrator.game, 1 - narrator.view.seat
    sets = len(game.side(seat).legal)
    if len(strategy.policy) > _MOST_SITUATIONS:
        raise ValueError(
            f"a language model cannot be told this opponent in {game.name}, for we would have to spell out "
            f"its play in {len(strategy.policy):,} situations, and the limit is {_MOST_SITUATIONS}. "
            "Use told=nothing, or give its Strategy an exact description"
        )
    tables = []
    for policy, prior in zip(*members_of(strategy, sets), strict=True):
        lines = ["plays as follows, with a new draw at each turn"]
        for known, row in enumerate(policy):
            names = game.action_names(seat, known)
            moves = (f"{name} with probability {row[a]:.4g}" for a, name in names.items() if row[a])
            lines.append(f"{narrator.situation(seat, known)}: {', '.join(moves)}")
        tables.append((prior, ". ".join(lines)))
    if len(tables) == 1:
        return tables[0][1]
    members = (f"(with probability {prior:.4g} it {table})" for prior, table in tables)
    return f"keeps to one of these, which was drawn before its first move: {', or '.join(members)}"
