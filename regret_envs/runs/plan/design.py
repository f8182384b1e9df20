"""An experiment's factors, and the combinations of their levels at which each pairing is played."""

import json
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import Any, NamedTuple

from regret_envs import limits
from regret_envs._checks import whole
from regret_envs.errors import unknown
from regret_envs.runs.plan import model_options
from regret_envs.runs.plan.experiment import Experiment

Levels = dict[str, str]
_LONGEST_NAME = 40  # of a level that is named after its value


class CellLevels(NamedTuple):
    """The levels of one cell, as the agent's rows and the other seats' rows give them."""

    levels: Levels
    others_levels: Levels


class Design:
    """The two sides of a cell share the level of a matched factor. Of a crossed factor, each has its own.

    Attributes:
        factors: for each factor and level, the options that it sets.
        columns: the factors, and `opponent_…` for the other side's level of each that is not matched.
        options: the names of all the options that factors set.
        prompt: the one wording that a study uses in all its cells, unless it is told another.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.factors = {name: _levels(name, given) for name, given in experiment.factors.items()}
        self._talk, self._common = experiment.talk, experiment.model_options
        self.prompt = 2
        setters: dict[str, str] = {}
        for factor, levels in self.factors.items():
            for option in (option for options in levels.values() for option in options):
                if setters.setdefault(option, factor) != factor:
                    raise ValueError(
                        f"the factors {setters[option]} and {factor} both set {option}: keep one"
                    )
        if experiment.temperatures and "temperature" in setters:
            raise ValueError(
                f"the factor {setters['temperature']} sets the temperature: leave out temperatures"
            )
        self.options, self._talk_factor = setters.keys() - {"talk"}, setters.get("talk")

        matched = experiment.matched
        if isinstance(matched, bool):
            matched = list(self.factors) if matched else []
        for name in matched:
            if name not in self.factors:
                raise unknown("factor to match", name, self.factors)
        self._matched = [name for name in self.factors if name in matched or name == self._talk_factor]
        self._crossed = [name for name in self.factors if name not in self._matched]
        self.columns = [*self.factors, *map(_of_the_opponent, self._crossed)]
        if len(set(self.columns)) < len(self.columns):
            raise ValueError(
                "a factor that is not matched adds opponent_NAME, so no other can be called that"
            )

    @property
    def varies_talk(self) -> bool:
        return self._talk_factor is not None

    def count(self, agent_is_model: bool, opponent_is_model: bool, meets_a_model: bool) -> int:
        return prod(
            len(self.factors[name])
            for names in self._varied(agent_is_model, opponent_is_model, meets_a_model)
            for name in names
        )

    def conditions(
        self, agent_is_model: bool, opponent_is_model: bool, meets_a_model: bool
    ) -> Iterator[CellLevels]:
        """The combinations of levels at which one pairing is played.

        A strategy that meets any model plays all its opponents at every matched level. Otherwise its cells
        against models would outnumber the rest, and weigh more in its mean.
        """
        varied = self._varied(agent_is_model, opponent_is_model, meets_a_model)
        for shared, own, others in product(*map(self._combinations, varied)):
            yield CellLevels(
                shared | own | _seen_by_the_other(others), shared | others | _seen_by_the_other(own)
            )

    def talk(self, levels: Levels) -> int:
        return int(self._set_by(levels).get("talk", self._talk))

    def model_options(self, levels: Levels) -> dict[str, Any]:
        """For the models on the side that has these levels."""
        own = {key: value for key, value in self._set_by(levels).items() if key != "talk"}
        return (
            self._common
            | own
            | ({model_options.PROMPT_WITHOUT_A_TEMPLATE: self.prompt} if self.factors else {})
        )

    def back_end_options(self, levels: Levels) -> dict[str, str]:
        return model_options.of_the_back_end(self.model_options(levels))

    def meanings(self) -> dict[str, dict[str, dict[str, str]]]:
        """`factors`, in a form in which two runs can be compared."""
        return {
            factor: {level: model_options.meaning(options) for level, options in levels.items()}
            for factor, levels in self.factors.items()
        }

    def _set_by(self, levels: Levels) -> dict[str, Any]:
        chosen = (own[levels[name]] for name, own in self.factors.items() if name in levels)
        return {key: value for options in chosen for key, value in options.items()}

    def _varied(self, agent_is_model: bool, opponent_is_model: bool, meets_a_model: bool) -> list[list[str]]:
        """The factors that vary in a pairing: the shared ones, the agent's own and the opponent's own."""
        shared = [
            name for name in self._matched if agent_is_model or meets_a_model or name == self._talk_factor
        ]
        return [shared, self._crossed if agent_is_model else [], self._crossed if opponent_is_model else []]

    def _combinations(self, names: list[str]) -> list[Levels]:
        return [
            dict(zip(names, each, strict=True)) for each in product(*(self.factors[name] for name in names))
        ]


def _of_the_opponent(factor: str) -> str:
    return f"opponent_{factor}"


def _seen_by_the_other(levels: Levels) -> Levels:
    return {_of_the_opponent(factor): level for factor, level in levels.items()}


def _levels(factor: str, given: list[Any] | Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The options that each level sets. A plain value sets the option that has the factor's name."""
    named = (
        list(given.items())
        if isinstance(given, Mapping)
        else [(_named(factor, each), each) for each in given]
    )
    if not factor.strip() or not named or not all(name.strip() for name, _ in named):
        raise ValueError(f"the factor {factor!r} needs a name and at least one level, and each level a name")
    if len(dict(named)) < len(named):
        raise ValueError(f"the factor {factor} has a level twice")
    levels = {name: dict(value) if isinstance(value, Mapping) else {factor: value} for name, value in named}
    for key, value in (item for options in levels.values() for item in options.items()):
        if key == "talk":
            whole(value, "talk", 0, limits.MESSAGES)
        elif value is None:
            raise ValueError(f"a level of {factor} is None: write {{}} for a level that sets nothing")
        elif key not in (known := model_options.settable_by_factors()):
            message = f"in the factor {factor}, {unknown('option', key, [*known, 'talk'])}"
            if key == factor:
                message += '. A factor with a name of its own needs levels such as { system = "…" }'
            raise ValueError(message)
    return levels


def _named(factor: str, value: Any) -> str:
    items = value if isinstance(value, list | tuple) else [value]
    name = "/".join(json.dumps(item) if isinstance(item, bool) else str(item) for item in items) or "none"
    if isinstance(value, Mapping) or len(name) > _LONGEST_NAME:
        raise ValueError(
            f"give the levels of {factor} short names, in a table [factors.{factor}] of NAME = VALUE"
        )
    return name
