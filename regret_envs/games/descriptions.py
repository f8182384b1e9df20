"""The members of a pool in words, with the prompt's own labels for the actions."""

import re
from collections.abc import Sequence

from regret_envs.games import Strategy
from regret_envs.games.strategies import move_in_words

# A description names an action by its number, as in "plays {0} until you play {1}".
_ACTION = re.compile(r"(\byou (?:\w+ )?(?:play|played|choose|chose|chosen) )?\{(\d+)\}", re.IGNORECASE)
_MOST_TRANSITIONS = 64  # of a machine that is spelled out state by state


def described(pool: Sequence[Strategy], yours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """In alphabetical order, so that the prompt does not depend on how the opponents were listed."""

    def label(found: re.Match[str]) -> str:
        labels, action = yours if found[1] else theirs, int(found[2])
        if action >= len(labels):
            raise ValueError(f"a strategy's description names action {action}, and there are {len(labels)}")
        return (found[1] or "") + labels[action]

    words = (member.description or _state_by_state(member) for member in pool)
    return sorted(_ACTION.sub(label, each.strip().removesuffix(".")) for each in words)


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
