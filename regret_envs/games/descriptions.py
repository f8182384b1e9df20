"""The members of a pool in words, with the prompt's own labels for the actions."""

import re
from collections.abc import Sequence

from regret_envs.games import Strategy
from regret_envs.games.strategies import move_in_words

# A description names an action by its number, as in "plays {0} until you play {1}".
_ACTION = re.compile(r"(\byou (?:\w+ )?(?:play|played|choose|chose|chosen) )?\{(\d+)\}", re.IGNORECASE)
_MOST_TRANSITIONS = 64  # of a machine that is spelled out state by state
# Phrases of our strategies' descriptions that can be read in two ways, and the same in exact words. The
# descriptions themselves cannot change, for they are in released prompts.
_EXACT_PHRASES = {
    r"always plays ((?:\{\d+\} with probability [\d.e-]+(?: or )?)+), at random": (
        r"plays at random, with a new draw in each round, whatever anyone has played: \1"
    ),
    r"opens with (\{\d+\}[^;]*); then": r"plays \1 in round 1. In each later round it",
    r"repeats its own last move if you just played (\{\d\}), and changes it if you just played (\{\d\})": (
        r"plays the same move as it did in the round before if you played \1 in the round before, "
        r"and the opposite of that move if you played \2 in the round before"
    ),
    r"if you just played (\{\d\})": r"if you played \1 in the round before",
    r"if it just played (\{\d\}) and you played (\{\d\})": (
        r"if in the round before it played \1 and you played \2"
    ),
    r"plays \{0\} until you play \{1\}, and then \{1\} in every later round": (
        "plays {1} if you have played {1} in any earlier round, and {0} otherwise. So it plays {0} in round 1"
    ),
    r"in both of the last two rounds, and \{0\} otherwise": (
        "in both of the two rounds just before, and {0} otherwise. So it plays {0} in rounds 1 and 2"
    ),
    r"plays \{0\}, then \{1\}, and so on in turn": (
        "plays {0} in odd rounds (1, 3, …) and {1} in even rounds, whatever you play"
    ),
    r"; but with probability ([\d.e-]+) each of its moves slips to another": (
        r". But in every round, round 1 included, with probability \1 it plays another move instead, "
        "each of the others being as likely"
    ),
    r"accepts an offer of (?=[\d.]+ with probability)": (
        "makes a new draw in each round, and accepts an offer of "
    ),
    r"(with probability [\d.e-]+), (?=[\d.]+ with probability)": r"\1; of ",
    r"has every other player following this rule: it": (
        "has each of its players follow the same rule, with random draws of its own. Each"
    ),
    r"until anyone plays anything else": "until any player, you included, has played anything else",
    r"the whole group's last average": "the average of all the players, you included, in the round before",
    r", if there is one$": ". Where there is no such amount, it keeps the same one",
    r"follows one of these, each equally likely:": (
        "keeps to one of these, which was drawn before round 1, each with the same chance:"
    ),
}


def described(pool: Sequence[Strategy], yours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """In alphabetical order, so that the prompt does not depend on how the opponents were listed."""
    return sorted(labelled(_words(member), yours, theirs) for member in pool)


def exactly_described(member: Strategy, yours: Sequence[str], theirs: Sequence[str]) -> str:
    """In words that say which round is meant, and when a random move is drawn."""
    words = _words(member)
    for loose, exact in _EXACT_PHRASES.items():
        words = re.sub(loose, exact, words)
    return labelled(words, yours, theirs)


def _words(member: Strategy) -> str:
    return (member.description or _state_by_state(member)).strip().removesuffix(".")


def labelled(words: str, yours: Sequence[str], theirs: Sequence[str]) -> str:
    def label(found: re.Match[str]) -> str:
        labels, action = yours if found[1] else theirs, int(found[2])
        if action >= len(labels):
            raise ValueError(f"a strategy's description names action {action}, and there are {len(labels)}")
        return (found[1] or "") + labels[action]

    return _ACTION.sub(label, words)


def _state_by_state(machine: Strategy) -> str:
    if machine.policy.ndim > 2 or machine.transitions.size > _MOST_TRANSITIONS or len(machine.starts) > 1:
        raise ValueError(
            "a language model cannot be told this pool, for a member is too complex to spell out: "
            'give its Strategy a description, such as description="plays {0} until you play {1}"'
        )
    sentences = [f"has numbered states, and starts in state {machine.starts[0]}"]
    for state, (policy, following) in enumerate(zip(machine.policy, machine.transitions, strict=True)):
        moves = [
            f"to state {after} if it played {{{own}}} and you played {{{other}}}"
            for own, row in enumerate(following)
            for other, after in enumerate(row)
            if policy[own] and after != state
        ]
        then = f"goes {', and '.join(moves)}; otherwise it stays" if moves else "stays there"
        sentences.append(f"In state {state} it plays {move_in_words(policy)}, and then {then}")
    return ". ".join(sentences)
