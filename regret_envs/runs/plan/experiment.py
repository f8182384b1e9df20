"""What a run is asked to play: an experiment file, with flags or arguments laid over it."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypedDict, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from regret_envs import limits
from regret_envs._checks import text_file
from regret_envs.envs.draws import LARGEST_SEED
from regret_envs.errors import unknown
from regret_envs.games import Game
from regret_envs.policy import Player
from regret_envs.store.records import Told

BENCHMARKS = ("paper", "llm_vs_rl", "llm_vs_rl_v2", "ordinal", "puzzles_v1", "poker_v1")
_DEFINE_A_SUITE = {
    "games",
    "opponents",
    "seats",
    "rounds",
    "continuation",
    "told",
    "talk",
    "model_options",
    "factors",
    "puzzles",
}
_DECIDE_WHAT_FITS = {"games", "opponents", "agents", "seats", "told"}


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _listed(value: Any) -> Any:
    """One item stands for a list of one."""
    if not isinstance(value, list | tuple | range | np.ndarray):
        return [value]
    if len(value) > limits.GRID_CELLS:
        raise ValueError(f"has {len(value):,} entries, and the limit is {limits.GRID_CELLS:,}")
    return list(map(_plain, value))


def _labelled(value: Any) -> list[tuple[str | None, Any]]:
    return list(value.items()) if isinstance(value, Mapping) else [(None, item) for item in _listed(value)]


def _levels(value: Any) -> Any:
    return (
        {str(name): _plain(level) for name, level in value.items()}
        if isinstance(value, Mapping)
        else _listed(value)
    )


_List = BeforeValidator(_listed)
_Players = Annotated[list[tuple[str | None, Any]], BeforeValidator(_labelled)]
_Option = bool | int | float | str
_Seed = Annotated[int, Field(ge=0, le=LARGEST_SEED)]


class Experiment(BaseModel):
    """The keys of an experiment file. docs/runs.md explains each."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, protected_namespaces=())

    games: Annotated[list[Any], _List, Field(min_length=1)] = []
    agents: Annotated[_Players, Field(min_length=1)]
    opponents: _Players = []
    seats: Annotated[list[Annotated[int, Field(ge=0, lt=limits.PLAYERS)]], _List, Field(min_length=1)] = [0]
    episodes: Annotated[int, Field(ge=1, le=limits.EPISODES)] = 20
    rounds: Annotated[int, Field(ge=1, le=limits.ROUNDS)] = 20
    continuation: Annotated[float, Field(ge=0, le=1)] = 1.0
    seed: _Seed = 0
    training_seeds: Annotated[list[_Seed], _List] = []
    temperatures: Annotated[list[Annotated[float, Field(ge=0, le=100)]], _List] = []
    references: Annotated[list[str], _List, Field(min_length=1)] = ["softmax"]
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.95
    context: str | None = None
    suite: str | None = None
    max_figures: Annotated[int, Field(ge=0)] = 40
    told: Annotated[list[Told], _List, Field(min_length=1)] = ["nothing"]
    talk: Annotated[int, Field(ge=0, le=limits.MESSAGES)] = 0
    baselines: bool = False
    model_options: dict[str, _Option | list[_Option] | dict[str, Any]] = {}
    factors: dict[str, Annotated[dict[str, Any] | list[Any], BeforeValidator(_levels)]] = {}
    matched: Annotated[
        bool | list[str], BeforeValidator(lambda value: value if isinstance(value, bool) else _listed(value))
    ] = True
    puzzles: dict[str, Any] | None = None
    primary: str | None = None
    _keys_of_the_file: frozenset[str] = frozenset()
    _suite_of_the_file: str | None = None


_Item = TypeVar("_Item")
_OneOrMore: TypeAlias = _Item | Sequence[_Item]
_Entrants: TypeAlias = _OneOrMore[str | Player | Sequence[str | Player]] | Mapping[str, Any]


class ExperimentKeys(TypedDict, total=False):
    """The keys of `Experiment` as `run` takes them, for editors and type checkers."""

    games: _OneOrMore[str | Game]
    agents: _Entrants
    opponents: _Entrants
    seats: _OneOrMore[int]
    episodes: int
    rounds: int
    continuation: float
    seed: int
    training_seeds: _OneOrMore[int]
    temperatures: _OneOrMore[float]
    references: _OneOrMore[str]
    confidence: float
    context: str | None
    suite: str | None
    max_figures: int
    told: _OneOrMore[str]
    talk: int
    baselines: bool
    model_options: Mapping[str, Any]
    factors: Mapping[str, Any]
    matched: bool | _OneOrMore[str]
    puzzles: Mapping[str, Any]
    primary: str | None


def read_experiment(source: str | Path | None, overrides: Mapping[str, Any]) -> tuple[Experiment, set[str]]:
    """The experiment, and the keys whose entries may now fit nothing because other keys were overridden."""
    stated = {} if source is None else _read_toml(source)
    given = {key: _plain(value) for key, value in overrides.items() if value is not None}
    suite = stated.get("suite")
    if given.keys() & _DEFINE_A_SUITE or ("puzzles" in stated and given.get("seed")):
        stated.pop("suite", None)  # other cells make another benchmark
    if isinstance(stated.get("puzzles"), dict) and isinstance(given.get("puzzles"), dict):
        given["puzzles"] = stated["puzzles"] | given["puzzles"]
    try:
        experiment = Experiment(**stated | given)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = str(fault["loc"][0])
        where = f"{source}: " if source is not None and key not in given else ""
        if fault["type"] == "extra_forbidden":
            raise ValueError(f"{where}{unknown('key', key, Experiment.model_fields)}") from None
        if fault["type"] in ("missing", "too_short"):
            raise ValueError(f"{where}{key} is needed: name at least one") from None
        if fault["type"] == "value_error":
            raise ValueError(f"{where}{key} {fault['ctx']['error']}") from None
        wanted = fault["msg"].replace("Input should", "must")
        raise ValueError(f"{where}{key} {wanted}, not {fault['input']!r:.60}") from None
    if not experiment.games and experiment.puzzles is None:
        raise ValueError(f"{f'{source}: ' if source else ''}games is needed: name at least one")
    experiment._keys_of_the_file, experiment._suite_of_the_file = frozenset(stated), suite and str(suite)
    lenient = stated.keys() - given.keys() if given.keys() & _DECIDE_WHAT_FITS else ()
    return experiment, set(lenient)


def _read_toml(source: str | Path) -> dict[str, Any]:
    path = Path(source)
    if not path.is_file():
        name = str(source).removeprefix("benchmarks/").removesuffix(".toml").replace("-", "_")
        if name not in BENCHMARKS:
            raise ValueError(f"{source} is neither a file nor one of the benchmarks {', '.join(BENCHMARKS)}")
        path = Path(str(files("regret_envs.benchmarks") / f"{name}.toml"))
    try:
        return tomllib.loads(text_file(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{source} is not valid TOML: {error}") from None
