"""Each game's rules and payoff table, and the rule of each player, in words."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from regret_envs._listing import listed
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.games import descriptions
from regret_envs.games.known_words import seat_words
from regret_envs.games.words import PayoffsInWords, seat_name
from regret_envs.report.page.matches import ShownMatches
from regret_envs.specs import registry
from regret_envs.store.records import StrategyRecord

_CHARACTERS = 1_500
_A_MODEL = "is a language model, which reads the game in a prompt"
_BY_POSITION = (
    " This table has been reordered, and fixed strategies choose by position. Where a strategy's name or "
    "usual rule says C, it takes the first row or column, even if that is D here."
)
_AGENTS = {
    "oracle": "knows who its opponent is, and makes the best play against it",
    "bayes-optimal": "makes the best possible play for an agent that is told the pool of opponents",
    "bayes-greedy": "predicts as well as is possible, but does not plan its later moves",
    "never-probes": "plans exactly, but as if it would be told its opponent after each round",
    "best-constant": "plays the one action that earns most against the pool, in every round",
    "fictitious-play": "expects the other to go on as it has so far, and takes the best move for each round",
    "hedge": "learns during the episode, leaning towards the moves that would have earned most so far",
    "regret-matching": "learns during the episode, switching to moves that it regrets not having played",
    "thompson": "learns during the episode which offers are accepted, by Thompson sampling",
    "random": "chooses its moves at random",
    "q-learning": "is a table of values, trained by reinforcement learning before it plays",
    **dict.fromkeys(
        ("ppo", "a2c", "dqn", "recurrent-ppo", "maskable-ppo"),
        "is a neural network, trained by reinforcement learning before it plays",
    ),
    "sb3": "is a neural network from a saved checkpoint",
    **dict.fromkeys(registry.LANGUAGE_MODELS, _A_MODEL),
    "table": "is a recorded table, from the other's moves so far to its next move",
    "axelrod": "is a strategy of the Axelrod library",
    "guard": "is an agent whose beliefs and moves are corrected to keep within a budget of regret",
    "lineup": "is a list of players, one for each of the other seats",
    "nash": "plays a Nash equilibrium: no opponent can exploit it, and it exploits no opponent on purpose",
    "recorded": "is a player of the log, whose rule is not known",
}


class SeatInWords(NamedTuple):
    """One seat of one game."""

    anchor: str
    title: str
    rules: str
    payoffs: PayoffsInWords | None
    without_payoffs: str
    opponents: dict[str, str]


def seats_in_words(source: StoredRows, matches: ShownMatches) -> dict[str, list[SeatInWords]]:
    """By game, a game's relabellings together."""
    met, seats = defaultdict[tuple[str, str, int], dict[str, None]](dict), defaultdict(list)
    for match in sorted(matches.shown, key=lambda match: match.place):
        met[match.family, match.key.game, match.key.seat][match.key.opponent] = None
    for (family, game, seat), opponents in met.items():
        words = seat_words(source.games[game], seat)
        rules = f"The agent has the {seat_name(seat)}. {words.rules}"
        seats[family].append(
            SeatInWords(
                matches.anchor(game, seat),
                matches.title(game, seat),
                rules + _BY_POSITION * (game != family),
                words.payoffs(),
                words.without_payoffs,
                {label: _rule(source, game, seat, label) for label in opponents},
            )
        )
    return seats


def episode_in_words(source: StoredRows, matches: ShownMatches) -> str:
    """What an episode is, in each game if they differ."""
    settings, found = source.manifest.settings, defaultdict[str, dict[str, None]](dict)
    is_capped = settings.continuation < 1 or settings.kind == "audit"
    rounds = f"{'up to ' * is_capped}{settings.rounds:,} round{'s' * (settings.rounds > 1)}"
    for match in matches.shown:
        found[seat_words(source.games[match.key.game], match.key.seat).episode(rounds)][match.family] = None
    return " ".join(
        f"{f'In {listed(games)} it' if len(found) > 1 else 'It'} is {text}." for text, games in found.items()
    )


def agents_in_words(source: StoredRows, matches: ShownMatches) -> dict[str, str]:
    return {
        match.key.agent: _A_MODEL
        if pd.notna(match.row["method"])
        else _kind_of_player(source, match.key.agent)
        for match in matches.shown
        if not source.manifest.log
    }


def _rule(source: StoredRows, game: str, seat: int, label: str) -> str:
    manifest, side = source.manifest, source.games[game].side(seat)
    if (machine := manifest.strategy(game, seat, label)) is None:
        return _kind_of_player(source, label)
    machine.description = manifest.descriptions.get(StrategyRecord.key(game, seat, label))
    own_labels = side.labels if side.role == "member" else side.other_labels
    with suppress(ValueError):  # a machine without a description may be too large to spell out
        words = descriptions.described([machine], side.labels, own_labels)[0]
        return words if len(words) <= _CHARACTERS else words[:_CHARACTERS] + "…"
    if (known := _kind_of_player(source, label)) in _AGENTS.values():
        return known
    return f"is a fixed strategy with {len(machine.policy):,} states"


def _kind_of_player(source: StoredRows, label: str) -> str:
    identity = source.manifest.players.get(label, "")
    name = identity.split(" #")[0].split(",")[0].split(":")[0]
    if name in registry.STRATEGIES and name not in _AGENTS:
        return f"is a fixed strategy ({registry.STRATEGIES[name].summary.split(';')[0]})"
    return _AGENTS.get(name, "is a policy that the author of this run supplied")
