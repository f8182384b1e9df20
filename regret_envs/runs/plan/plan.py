"""What every plan does with its players. Each is built, and so checked, before any plays."""

import time
from collections.abc import Callable, Iterable, Mapping

from regret_envs import limits
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.agents.llm.option_effects import OptionEffects
from regret_envs.policy import View
from regret_envs.protocol import Agent, innermost
from regret_envs.runs.plan import entrants, model_options
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.plan.design import Design
from regret_envs.runs.plan.entrants import BuiltPlayer, Entrant
from regret_envs.runs.plan.experiment import Experiment
from regret_envs.runs.plan.idle_options import LevelCheck, refuse_idle_keys
from regret_envs.runs.plan.measurable import require_measurable
from regret_envs.store.levels import levels_text
from regret_envs.store.manifest import Manifest
from regret_envs.store.primary import checked_primary
from regret_envs.store.records import Settings


class Plan:
    """An experiment's cells, and the manifest that describes them. A subclass adds the cells."""

    def __init__(self, experiment: Experiment, ledger: Ledger, kind: str) -> None:
        self._experiment, self._ledger, self._design = experiment, ledger, Design(experiment)
        self.manifest = Manifest(
            factors=self._design.columns,
            factor_levels=self._design.meanings(),
            settings=Settings.of(kind, **dict(experiment)),
            references=Settings.canonical(experiment.references),
            suite=experiment.suite,
            max_figures=experiment.max_figures,
            primary=checked_primary(experiment.primary),
        )
        self.cells: list[Cell] = []
        self._option_effects, self._level_check = OptionEffects(), LevelCheck(self._design)

    def identity(self) -> str:
        """Names the run's default folder."""
        manifest = self.manifest
        parts: list[object] = [manifest.settings, manifest.players, [cell.key for cell in manifest.cells]]
        parts += filter(None, [manifest.settings.talk, manifest.variants])
        if (
            self._has_objects
        ):  # an object may have changed unseen, so its run resumes only where that is asked
            parts.append(time.time_ns())
        return repr(parts)

    def _with_baselines(self, listed: list[Entrant], baselines: Iterable[str]) -> list[Entrant]:
        absent = [name for name in baselines if name not in {agent.name for agent in listed}]
        return listed + entrants.entrants((None, name) for name in absent if self._experiment.baselines)

    def _enter(self, agents: list[Entrant], opponents: list[Entrant]) -> set[str]:
        """Returns the labels of the models that factors vary. Only an opponent may fix such an option."""
        self._names = {each.label: each.name for each in agents + opponents}
        self._has_objects = any(not isinstance(each.source, str) for each in agents + opponents)
        self.manifest.guards = {each.label: inner for each in agents if (inner := each.guarded(agents))}
        if not self._design.columns:
            return set()
        for agent in agents:
            for model in model_options.models_in(agent.given):
                if both := model_options.own_options(model) & self._design.options:
                    raise ValueError(
                        f"{agent.label} has its own {min(both)}, so no factor can vary that: keep one"
                    )
        return {each.label for each in agents + opponents if model_options.models_in(each.given)}

    def _add_player(
        self, entrant: Entrant, player: BuiltPlayer, levels: Mapping[str, str], first_view: Callable[[], View]
    ) -> None:
        """Record who it is at these levels, and what a reader of its results must know."""
        manifest, talk = self.manifest, self._design.talk(dict(levels))
        is_varied = self._design.columns and _is_varied(player, self._design.varies_talk)
        self._name(entrant, player, (levels_text(levels), talk) if is_varied else None)
        self._option_effects.add(entrant.label, player, first_view)
        if is_varied and isinstance(player, Agent) and isinstance(innermost(player), LanguageAgent):
            self._level_check.add(entrant.label, player, levels, first_view())
        if isinstance(model := innermost(player), LanguageAgent):
            manifest.add_model_settings(entrant.label, model.recorded_settings(first_view()).items())
        for caveat in player.caveats(first_view()) if isinstance(player, Agent) else ():
            if caveat not in (known := manifest.caveats.setdefault(entrant.label, [])):
                known.append(caveat)
        if manifest.suite and model_options.overrides_any(player, self._experiment.model_options):
            manifest.suite = None

    def _name(
        self, entrant: Entrant, player: BuiltPlayer | None, variant: tuple[str, int] | None = None
    ) -> None:
        """`variant` is the levels and the talk, for a player that factors change."""
        label, identity = entrant.label, entrant.identity(player)
        is_the_same = True
        if variant:
            levels, at_levels = variant[0], identity + f" with talk={variant[1]}" * bool(variant[1])
            is_the_same = (
                self.manifest.variants.setdefault(label, {}).setdefault(levels, at_levels) == at_levels
            )
            identity = self._names.get(label, label)
        if isinstance(player, Agent) and player.bindings:
            self.manifest.bindings[entrant.label] = player.bindings
        if self.manifest.players.setdefault(label, identity) != identity or not is_the_same:
            raise ValueError(f"two different players are called {entrant.label}: give each its own label")

    def _finish(self) -> None:
        self.manifest.cells = [cell.record for cell in self.cells]
        if self._experiment.factors and not self.manifest.variants:
            raise ValueError("factors vary language models, and no player here is one")
        agents = dict.fromkeys(cell.record.agent for cell in self.cells)
        self._option_effects.require(self._experiment.model_options, self._design.options, agents)
        self._level_check.require_differences(agents)
        require_measurable(self.manifest.primary, self.cells, self.manifest.variants)
        refuse_idle_keys(self._experiment, self.cells)


def _is_varied(player: BuiltPlayer, varies_talk: bool) -> bool:
    speaks = getattr(type(inner := innermost(player)), "say", Agent.say) is not Agent.say
    return isinstance(inner, LanguageAgent) or (varies_talk and speaks)


def check_size(cells: int) -> None:
    if cells > limits.GRID_CELLS:
        raise ValueError(f"the grid has {cells:,} matchups or more; the limit is {limits.GRID_CELLS:,}")
