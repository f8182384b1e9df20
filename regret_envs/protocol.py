"""All that environments and runs may ask of a policy, and the one way for a policy to wrap another."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from regret_envs._checks import one_hot
from regret_envs.games import Side
from regret_envs.policy import CheckedDecision, Decision, Policy, View, checked_decision


class Agent:
    """Every member that a policy may have, with its default. A user's policy need not inherit from this.

    Attributes:
        decides_from_the_view: whether it has no memory of its own, so that many episodes can share it.
            A user's policy says so by having `act_batch`.
        rounds_remembered: how many of the latest rounds decide its play, beside the round's number, so
            that it can be tabulated. `math.inf` for all of them, and None where that is not known.
        informed: whether it knows its opponent, and so is ranked apart.
        trains: whether it plays once for each training seed.
        fingerprint: text that changes when its play does, so that a resumed run notices.
        bindings: a second fingerprint, of things that format 1 did not record. It is compared only if both
            runs have one.
        method, temperature, tell_rounds: a language model's settings, which are stored with its rounds.
        batch: how many episodes to play in step.
        concurrency: how many such batches to play at once, in threads.
        plays_one_game: whether it was built for one table, and does not read the view's.
        has_learned_its_game: whether it was trained on one table, so that building it anew is no remedy.
        uses_gpu: whether it takes a GPU where there is one.
        metered: whether its calls go through the run's cache and budget. It then plays in the main process.
    """

    decides_from_the_view: bool = False
    rounds_remembered: float | None = None
    informed: bool = False
    trains: bool = False
    fingerprint: str = ""
    method: str | None = None
    temperature: float | None = None
    tell_rounds: bool = True
    batch: int | None = None
    concurrency: int | None = None
    metered: bool = False
    uses_gpu: bool = False
    bindings: str = ""
    plays_one_game: bool = False
    has_learned_its_game: bool = False

    def act(self, view: View) -> Decision:
        raise NotImplementedError

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        """A decision for each view. The views are of one seat, in games of one shape."""
        return [self.act(view) for view in views]

    def say(self, view: View) -> str | None:
        """A message before the round, where there is talk."""
        return None

    def reset(self) -> None:
        """Clear the policy's memory. It is called before each episode."""

    def prepare(self) -> None:
        """Train or load, before play. It may be called more than once."""

    def join(self, ledger: Any, label: str) -> None:
        """Take a run's cache and budget."""

    def questions(self, view: View) -> list[Any]:
        """What a language model would be sent for this decision. Nothing is sent."""
        return []

    def caveats(self, view: View) -> list[str]:
        """Warnings for a reader of its results. Each is a sentence that calls the agent "it"."""
        return []


class Stateless(Agent):
    """A policy that decides from the view alone. A subclass gives `act_batch`."""

    decides_from_the_view = True

    def act(self, view: View) -> Decision:
        return self.act_batch([view])[0]

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        raise NotImplementedError


class Wrapper(Agent):
    """Wraps a policy. Each member comes from that policy if it has one, and from `Agent` if not."""

    def __init__(self, inner: Policy) -> None:
        self.inner = inner
        self.decides_from_the_view = getattr(inner, "decides_from_the_view", hasattr(inner, "act_batch"))


class _Delegated:
    """Reads a member from the inner policy. It has no `__set__`, so a wrapper can still set its own value."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, wrapper: Wrapper | None, owner: type) -> Any:
        if wrapper is None:
            return self
        own, default = getattr(wrapper.inner, self._name, None), getattr(super(Wrapper, wrapper), self._name)
        # A user's policy may use one of these names for something else, such as a list of caveats.
        clashes = callable(own) != callable(default) or (self._name == "bindings" and type(own) is not str)
        return default if own is None or clashes else own


for _name in vars(Agent):
    if not _name.startswith("_"):
        setattr(Wrapper, _name, _Delegated(_name))


class MessageWithInfo(str):
    """A message with a record, such as a model's prompt and token counts, to keep with the round."""

    info: Mapping[str, Any]


def as_agent(policy: Policy) -> Agent:
    return policy if isinstance(policy, Agent) else Wrapper(policy)


def innermost(player: Any) -> Any:
    return innermost(player.inner) if isinstance(player, Wrapper) else player


def policy_ids(policy: Any) -> set[int]:
    """The ids of a policy and of the policies that it holds, however it wraps them."""
    found, waiting = set(), [policy]
    while waiting:
        if id(each := waiting.pop()) not in found:
            found.add(id(each))
            held = list(getattr(each, "__dict__", {}).values())
            held += [item for value in held if isinstance(value, list | tuple) for item in value[:100]]
            waiting += [value for value in held if hasattr(type(value), "act")]
    return found


def decisions(agent: Agent, views: Sequence[View]) -> Iterable[Decision]:
    """A decision for each view. A policy with memory is asked lazily, since it may reuse what it returns."""
    if not agent.decides_from_the_view:
        return map(agent.act, views)
    answers = list(agent.act_batch(views))
    if len(answers) != len(views):
        raise ValueError(f"act_batch gave {len(answers)} decisions for {len(views)} views")
    return answers


def decide(agent: Agent, views: Sequence[View]) -> list[CheckedDecision]:
    """The agent is not asked where only one action is legal."""
    side = views[0].game.side(views[0].seat)
    free = [view for view in views if len(view.legal or ()) != 1]
    answers = iter(decisions(agent, free) if free else ())
    return [
        checked_decision(_forced(view, side) or next(answers), side, view.information_set) for view in views
    ]


def _forced(view: View, side: Side) -> Decision | None:
    return Decision(one_hot(view.legal[0], side.actions)) if view.legal and len(view.legal) == 1 else None


USAGE = ("calls", "input_tokens", "output_tokens")


def with_usage_of(info: Mapping[str, Any], others: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`info` with the calls and tokens of `others` added. A total is None if one of its counts is unknown."""
    charged = dict(info)
    for name in USAGE:
        counts = [each[name] for each in (info, *others) if name in each]
        if counts:
            charged[name] = sum(counts) if all(isinstance(count, int) for count in counts) else None
    return charged
