"""Refusing the parts of an experiment that would change nothing: a key for no player, or two equal levels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.policy import View
from regret_envs.protocol import Agent, innermost
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.plan.design import Design, Levels
from regret_envs.runs.plan.experiment import Experiment
from regret_envs.store.levels import levels_text

_LONGEST_PROBE = 50  # rounds of made-up history


def refuse_idle_keys(experiment: Experiment, cells: Sequence[Cell]) -> None:
    """A file may hold keys for players that flags will bring, so only keys that it lacks are refused."""
    models = {
        label: model
        for cell in cells
        for label, model in zip(cell.labels, map(innermost, cell.players), strict=True)
        if isinstance(model, LanguageAgent)
    }
    for label, model in models.items() if experiment.temperatures else ():
        if model.temperature is None:
            raise ValueError(
                f"temperatures apply to specs of agents such as openai:MODEL, and so not to {label}: "
                "give it its own temperature"
            )
    takes_one = any(model.temperature in experiment.temperatures for model in models.values())
    trains = any(cell.record.training_seed is not None for cell in cells)
    repeats = [cell.rules.game.kind.is_repeated for cell in cells]
    if not all(repeats) and any(
        cell.settings.talk for cell, each in zip(cells, repeats, strict=True) if not each
    ):
        raise ValueError("talk comes before each round of a repeated game, and not every game here is one")
    idle = {
        **dict.fromkeys(("rounds", "confidence", "context"), (not any(repeats), "repeated games")),
        "temperatures": (not takes_one, "language models without a temperature of their own"),
        "model_options": (not models, "language models"),
        "training_seeds": (not trains, "agents that train"),
        **dict.fromkeys(("matched", "primary"), (not experiment.factors, "factors")),
    }
    for key, (is_idle, subjects) in idle.items():
        is_set = getattr(experiment, key) != Experiment.model_fields[key].default
        if is_set and is_idle and key not in experiment._keys_of_the_file:
            raise ValueError(f"{key} would have no effect, for this run has no {subjects}: leave it out")


class _Seated(NamedTuple):
    """A model at some levels, with the first view that it gets."""

    player: Agent
    levels: Levels
    view: View


class LevelCheck:
    """Two levels that give a model the same prompts and settings would show an effect of 0, at full price."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._seated: dict[str, dict[tuple[Any, ...], _Seated]] = defaultdict(dict)

    def add(self, label: str, player: Agent, levels: Mapping[str, str], view: View) -> None:
        own = {factor: level for factor, level in levels.items() if factor in self._design.factors}
        key = levels_text(own), view.game.name, view.seat, view.pool is None
        self._seated[label].setdefault(key, _Seated(player, own, view))

    def require_differences(self, agents: Iterable[str]) -> None:
        """In some game, for each model that is an agent. An opponent may fix its options."""
        groups = {label: [label] for label in agents if label in self._seated}
        for name, labels in (groups or {"the opponents": list(self._seated)}).items():
            for factor in self._design.factors:
                if alike := self._alike(factor, labels):
                    raise ValueError(
                        f"the levels {alike[0]} and {alike[1]} of {factor} are the same for {name}: they "
                        "change no prompt and no setting that it uses"
                    )

    def _alike(self, factor: str, labels: list[str]) -> list[str]:
        """Levels that no setting tells apart. A setting is a model, a seat and the other factors' levels."""
        settings: dict[tuple[Any, ...], dict[str, _Seated]] = defaultdict(dict)
        for label in labels:
            for (_, *place), seated in self._seated[label].items():
                if factor in seated.levels:
                    others = levels_text(seated.levels | {factor: None})
                    settings[label, others, *place][seated.levels[factor]] = seated
        undivided = [list(self._design.factors[factor])] if settings else []
        for by_level in settings.values():
            parts = defaultdict(list)
            for number, levels in enumerate(undivided):
                for level in levels:
                    parts[number, level in by_level and self._treatment(by_level[level])].append(level)
            undivided = [levels for levels in parts.values() if len(levels) > 1]
        return undivided[0] if undivided else []

    def _treatment(self, seated: _Seated) -> str:
        """What it is asked in its first round and a later one, and the settings that no request shows."""
        player, levels, view = seated
        later = min(view.rounds - 1, _LONGEST_PROBE)
        views = [view] if view.history else [view, replace(view, round=later, history=((0, 0),) * later)]
        model, talk = innermost(player), self._design.talk(levels)
        requests = [player.questions(each) for each in views] + [talk and model.message_question(view)]
        options = model._options
        window = view.rounds - 1 if options.window is None else min(options.window, view.rounds - 1)
        unseen = options.method, options.temperature, options.reasks, window, talk
        return repr((requests, unseen, sorted(self._design.back_end_options(levels).items())))
