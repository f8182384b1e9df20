"""Whether each option that a run gives to its models has an effect in some cell."""

from collections.abc import Callable, Collection

from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.idle_options import Idleness, refuse_idle
from regret_envs.policy import View
from regret_envs.protocol import innermost


class OptionEffects:
    """`samples` acts only under `method=sampled`, which may be a factor's level, or one model's method."""

    def __init__(self) -> None:
        self._idle: dict[str, dict[str, Idleness]] = {}  # for each model, in all its cells so far
        self._given: dict[str, set[str]] = {}

    def add(self, label: str, player: object, first_view: Callable[[], View]) -> None:
        """Note one seat of one cell. A player that is no language model is passed over."""
        if isinstance(model := innermost(player), LanguageAgent):
            here = model.idle_options(first_view())
            self._idle[label] = {
                name: here[name] if earlier.holds_anyway else earlier
                for name, earlier in self._idle.get(label, here).items()
                if name in here
            }
            self._given.setdefault(label, set()).update(model.given_options)

    def require(self, shared: Collection[str], varied: Collection[str], agents: Collection[str]) -> None:
        """Refuse an option that has no effect.

        Args:
            shared: the options that the run gives to every model. Each must act on one of them.
            varied: the options that factors set. Each must act on every model among `agents`, or else
                that model's levels would be the same.
            agents: the agents' labels.
        """
        needed_somewhere = {name for name in shared if any(name not in idle for idle in self._idle.values())}
        for label, idle in self._idle.items():
            for name in idle.keys() & varied if label in agents else ():
                raise ValueError(
                    f"no factor can vary {name} for {label}: it has no effect {idle[name].reason}"
                )
            refuse_idle(idle, self._given[label] - needed_somewhere - set(varied), f" of {label}")
