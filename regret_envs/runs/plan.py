"""From an experiment to the cells of its grid. Every player is built, and so checked, before any plays."""

import warnings
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from regret_envs import limits
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.envs.rules import Episode, Rules, Viewpoint
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Strategy
from regret_envs.games.knowledge import knowledge_machine
from regret_envs.games.strategy import pool_machine
from regret_envs.policy import Player, Setting
from regret_envs.runs import entrants, model_options
from regret_envs.runs.entrants import Entrant
from regret_envs.runs.experiment import Experiment
from regret_envs.runs.manifest import CellRecord, GameRecord, Manifest, Settings, StrategyRecord, Told
from regret_envs.runs.rows import check_settings
from regret_envs.specs.build import default_opponent
from regret_envs.specs.registry import BASELINES


@dataclass(frozen=True)
class Cell:
    """One agent against one opponent. `players` and `labels` are in the order of the seats."""

    record: CellRecord
    rules: Rules
    settings: Settings
    players: tuple[Player, Player]
    pool: tuple[Strategy, ...] = ()  # whom the agent is told that it may face

    @property
    def labels(self) -> tuple[str, str]:
        agent, opponent = self.record.agent, self.record.opponent
        return (opponent, agent) if self.record.seat else (agent, opponent)

    @property
    def certified_seats(self) -> list[int]:
        return [0, 1] if self.record.opponent_role else [self.record.seat]

    @property
    def seed(self) -> int:
        return self.record.seed(self.settings.seed)

    def viewpoint(self, episode: Episode, seat: int) -> Viewpoint:
        return Viewpoint(episode, seat, self.pool or None)

    def traits(self, name: str) -> list[Any]:
        """An optional attribute, from those of the two players that set it."""
        return [value for player in self.players if (value := getattr(player, name, None))]


class Plan:
    """`lenient` names the lists whose entries may fit nothing. In a tournament the agents meet each other."""

    def __init__(self, experiment: Experiment, lenient: set[str], ledger: Ledger, tournament: bool) -> None:
        self._experiment, self._ledger, self._tournament = experiment, ledger, tournament
        conditions, options = list(dict.fromkeys(experiment.told)), experiment.model_options
        if tournament and (experiment.opponents or experiment.seats != [0]):
            raise ValueError("a tournament takes no opponents or seats: its agents meet each other in both")
        if tournament and conditions != ["nothing"]:
            raise ValueError("a tournament takes no told: only a run's scripted opponents can be described")
        self.manifest = Manifest(
            settings=Settings.of("tournament" if tournament else "run", **dict(experiment)),
            references=Settings.canonical(experiment.references),
            suite=experiment.suite,
            max_figures=experiment.max_figures,
        )
        self.cells: list[Cell] = []
        self._misfits: dict[tuple[str, str], str] = {}
        self._pools: dict[tuple[str, int], tuple[Strategy, ...]] = {}
        games = entrants.games(experiment.games)
        listed = entrants.entrants(experiment.agents, experiment.temperatures, options)
        absent = [name for name in BASELINES if name not in {agent.name for agent in listed}]
        agents = listed + entrants.entrants((None, name) for name in absent if experiment.baselines)
        opponents = agents if tournament else entrants.entrants(experiment.opponents, options=options)
        seats = list(dict.fromkeys(experiment.seats))
        _check_size(len(games) * len(agents) * max(len(opponents), 1) * len(seats) * len(conditions))
        # An agent's cells stay together, so that what it has trained or loaded is still at hand.
        for agent, told, game, seat in product(agents, conditions, games, seats):
            rivals = opponents or entrants.entrants([(None, default_opponent(game, seat))])
            if told == "pool" and (game.name, seat) not in self._pools:
                self._tell_pool(game, seat, rivals)
            cells = [cell for rival in rivals for cell in self._cells(game, seat, agent, rival, told)]
            self.cells += sorted(cells, key=lambda cell: cell.record.training_seed or 0)
            _check_size(len(self.cells))
        self.manifest.guards = {each.label: inner for each in agents if (inner := each.guarded(agents))}
        self.has_objects = any(not isinstance(each.source, str) for each in agents + opponents)
        self.manifest.cells = [cell.record for cell in self.cells]
        labels = {"opponent": [each.label for each in opponents], "agent": [each.label for each in listed]}
        self._require_fit(labels | {"game": [game.name for game in games]}, lenient)

    def _setting(self, game: Game, seat: int, seed: int) -> Setting:
        experiment = self._experiment
        return Setting(game, seat, experiment.rounds, seed, experiment.continuation, None, self._ledger, ())

    def _tell_pool(self, game: Game, seat: int, opponents: list[Entrant]) -> None:
        """The pool is the opponents that fit the game."""
        members = {}
        for opponent in opponents:
            try:
                rival = opponent.built(self._setting(game, seat, self._experiment.seed).across())
            except DoesNotFit:
                continue
            members[opponent.label] = _describable(rival, opponent.label)
        self._pools[game.name, seat] = tuple(members.values())
        if members:
            self.manifest.pools[Manifest.pool_key(game.name, 1 - seat)] = sorted(members)

    def _cells(self, game: Game, seat: int, agent: Entrant, opponent: Entrant, told: Told) -> list[Cell]:
        experiment, cells = self._experiment, []
        rules = Rules(game, experiment.rounds, continuation=experiment.continuation)
        for seed in dict.fromkeys(experiment.training_seeds or [experiment.seed]):
            setting = self._setting(game, seat, seed)
            try:
                misfit = "opponent", opponent.label
                rival = opponent.built(setting.across())
                pool = self._told(setting, told, rival, opponent.label)
                misfit = "agent", agent.label
                player = agent.built(
                    setting if self._tournament else replace(setting, opponent=rival, pool=pool)
                )
            except DoesNotFit as reason:
                for key in (misfit, ("game", game.name)):
                    self._misfits.setdefault(key, str(reason))
                return []
            trains = any(getattr(each, "trains", False) for each in (player, rival))
            role = "agent" if self._tournament else None if isinstance(rival, Strategy) else "opponent"
            record = CellRecord(
                game=game.name,
                agent=agent.label,
                opponent=opponent.label,
                seat=seat,
                training_seed=seed if trains else None,
                episodes=experiment.episodes,
                opponent_role=role,
                told=told,
            )
            players = (rival, player) if seat else (player, rival)
            cells.append(Cell(record, rules, self.manifest.settings, players, pool))
            if not trains:
                break
        self._describe(cells[0], (opponent, agent) if seat else (agent, opponent))
        return cells

    def _told(self, setting: Setting, told: Told, rival: Player, label: str) -> tuple[Strategy, ...]:
        if told == "nothing":
            return ()
        pool = (
            self._pools[setting.game.name, setting.seat] if told == "pool" else (_describable(rival, label),)
        )
        knowledge_machine(pool_machine(pool), setting.rounds)  # one that is too large is refused before play
        return pool

    def _describe(self, cell: Cell, entered: tuple[Entrant, Entrant]) -> None:
        """Add to the manifest what a report needs in order to certify this cell again."""
        game, manifest = cell.rules.game, self.manifest
        if game.name not in manifest.games:
            manifest.games[game.name] = GameRecord.of(game)
        for seat in cell.certified_seats:
            check_settings(game, seat, cell.settings, manifest.references)
            if isinstance(other := cell.players[1 - seat], Strategy):
                key = StrategyRecord.key(game.name, 1 - seat, cell.labels[1 - seat])
                if key not in manifest.strategies:
                    manifest.strategies[key] = StrategyRecord.of(other)
        for entrant, player in zip(entered, cell.players, strict=True):
            identity = entrant.identity(player)
            if manifest.players.setdefault(entrant.label, identity) != identity:
                raise ValueError(f"two different players are called {entrant.label}: give each its own label")
            if cell.pool and not getattr(player, "tells_pool", True):
                warnings.warn(
                    f"{entrant.label} is scored as if told the pool, but prompt=1 does not describe it",
                    stacklevel=1,
                )
            if manifest.suite and model_options.departs(player, self._experiment.model_options):
                manifest.suite = None

    def _require_fit(self, listed: dict[str, list[str]], lenient: set[str]) -> None:
        for kind, labels in listed.items():
            playing = {getattr(cell.record, kind) for cell in self.cells}
            if self._tournament and kind != "game":  # one of the two seats is enough
                playing = {label for cell in self.cells for label in cell.labels}
            for label in labels:
                excused = f"{kind}s" in lenient and self.cells
                if label not in playing and kind != "agent":
                    self.manifest.suite = None  # a part of a suite does not give its score
                if label not in playing and not excused and (reason := self._misfits.get((kind, label))):
                    raise DoesNotFit(f"the {kind} {label} has no place in the grid: {reason}")


def _describable(opponent: Player, label: str) -> Strategy:
    if not isinstance(opponent, Strategy):
        raise ValueError(
            f"agents can be told only about finite-state strategies, and {label} is not one: "
            "leave it out, or use told=nothing"
        )
    return opponent


def _check_size(cells: int) -> None:
    if cells > limits.GRID_CELLS:
        raise ValueError(f"the grid has {cells:,} cells or more; the limit is {limits.GRID_CELLS:,}")
