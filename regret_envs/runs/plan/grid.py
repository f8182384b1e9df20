"""The cells of an experiment in which agents play whole episodes of games against opponents."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

from regret_envs.agents.llm.ledger import Ledger
from regret_envs.envs.rules import Rules, opening_view
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Strategy
from regret_envs.games.strategy import pool_machine
from regret_envs.games.worth import told_the_pool
from regret_envs.policy import Setting
from regret_envs.protocol import Agent
from regret_envs.runs.plan import entrants
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.plan.design import CellLevels
from regret_envs.runs.plan.entrants import BuiltPlayer, Entrant
from regret_envs.runs.plan.experiment import Experiment
from regret_envs.runs.plan.plan import Plan, check_size
from regret_envs.specs.others import as_machine, seating
from regret_envs.specs.registry import BASELINES
from regret_envs.store.manifest import Manifest
from regret_envs.store.records import CellRecord, CertifiedSeat, GameRecord, StrategyRecord, Told

Seated = list[tuple[Entrant, BuiltPlayer]]


class GridPlan(Plan):
    """`lenient` names the lists whose entries may fit nothing. In a tournament the agents meet each other."""

    def __init__(self, experiment: Experiment, lenient: set[str], ledger: Ledger, tournament: bool) -> None:
        self._tournament = tournament
        conditions, options = list(dict.fromkeys(experiment.told)), experiment.model_options
        if tournament and (experiment.opponents or experiment.seats != [0]):
            raise ValueError("a tournament takes no opponents or seats: its agents meet each other in both")
        if experiment.puzzles is not None:
            raise ValueError("a tournament takes no puzzles: use run")
        if tournament and conditions != ["nothing"]:
            raise ValueError("a tournament takes no told: only a run's scripted opponents can be described")
        if experiment.baselines and conditions == ["nothing"] and "baselines" not in lenient:
            raise ValueError("the baselines plan on a pool: add told=pool")
        super().__init__(experiment, ledger, "tournament" if tournament else "run")
        self._misfits: dict[tuple[str, str], str] = {}
        self._pools: dict[tuple[str, int], tuple[Strategy, ...]] = {}
        games = entrants.games(experiment.games)
        if not all(game.kind.is_repeated for game in games):
            self._design.prompt = 3
        listed = entrants.entrants(experiment.agents, experiment.temperatures, options)
        agents = self._with_baselines(listed, BASELINES)
        opponents = agents if tournament else entrants.entrants(experiment.opponents, options=options)
        seats = list(dict.fromkeys(experiment.seats))
        if max(seats) >= (most := max(len(game.players) for game in games)):
            raise ValueError(f"seats must be from 0 to {most - 1} in these games, not {max(seats)}")
        models = self._enter(agents, opponents)
        meets_a_model = any(each.label in models for each in opponents)
        kinds = (
            Counter(each.label in models for each in agents),
            Counter([each.label in models for each in opponents] or [False]),
        )
        pairings = sum(
            kinds[0][own] * kinds[1][other] * self._design.count(own, other, meets_a_model)
            for own, other in product(*kinds)
        )
        check_size(len(games) * pairings * len(seats) * len(conditions))
        first_seed, *more_seeds = dict.fromkeys(experiment.training_seeds or [experiment.seed])
        matchups: list[list[tuple[Cell, Callable[[int], Cell | None]]]] = []
        for agent, told, game, seat in product(agents, conditions, games, seats):
            if seat >= len(game.players):
                continue
            rivals = opponents or entrants.entrants([(None, game._default_opponent(seat))])
            if told == "pool" and (game.name, seat) not in self._pools:
                self._tell_pool(game, seat, rivals)
            makers = [
                partial(self._cell, game, seat, agent, rival, told, condition)
                for rival in rivals
                for condition in self._design.conditions(
                    agent.label in models, rival.label in models, meets_a_model
                )
            ]
            matchups.append([(cell, make) for make in makers if (cell := make(first_seed))])
        # Cells for the other training seeds are counted before they are built.
        firsts = [cell for own in matchups for cell, _ in own]
        check_size(
            len(firsts) + len(more_seeds) * sum(cell.record.training_seed is not None for cell in firsts)
        )
        # An agent's cells stay together, so that what it has trained or loaded is still at hand.
        for own in matchups:
            training = [make for cell, make in own if cell.record.training_seed is not None]
            cells = [cell for cell, _ in own] + [
                cell for seed in more_seeds for make in training if (cell := make(seed))
            ]
            self.cells += sorted(cells, key=lambda cell: cell.record.training_seed or 0)
        labels = {"opponent": [each.label for each in opponents], "agent": [each.label for each in listed]}
        self._require_fit(labels | {"game": [game.name for game in games]}, lenient)
        self._finish()

    def _setting(self, game: Game, seat: int, seed: int, talk: int) -> Setting:
        rounds, continuation = self._experiment.rounds, self._experiment.continuation
        return Setting(game, seat, rounds, seed, continuation, None, self._ledger, (), talk)

    def _tell_pool(self, game: Game, seat: int, opponents: list[Entrant]) -> None:
        """The pool is the opponents that fit the game."""
        members = {}
        for opponent in opponents:
            try:
                others = opponent.facing(
                    self._setting(game, seat, self._experiment.seed, self._experiment.talk)
                )
            except DoesNotFit:
                continue
            members[opponent.label] = _describable(others, opponent.label)
        self._pools[game.name, seat] = tuple(members.values())
        if members:
            self.manifest.pools[Manifest.pool_key(game.name, seat)] = sorted(members)

    def _cell(
        self,
        game: Game,
        seat: int,
        agent: Entrant,
        opponent: Entrant,
        told: Told,
        condition: CellLevels,
        seed: int,
    ) -> Cell | None:
        experiment, design = self._experiment, self._design
        setting = self._setting(game, seat, seed, design.talk(condition.levels))
        if design.columns:
            agent = agent.with_options(design.model_options(condition.levels))
            opponent = opponent.with_options(design.model_options(condition.others_levels))
        try:
            misfit = "opponent", opponent.label
            others = opponent.facing(setting)
            rivals = [player for _, player in others]
            pool = self._told(setting, told, others, opponent.label)
            misfit = "agent", agent.label
            knowing = replace(setting, opponent=as_machine(rivals), pool=pool)
            player = agent.built(setting if self._tournament else knowing)
        except DoesNotFit as reason:
            for key in (misfit, ("game", game.name), ("matchup", opponent.label)):
                self._misfits.setdefault(key, str(reason))
            return None
        trains = any(isinstance(each, Agent) and each.trains for each in (player, *rivals))
        record = CellRecord(
            game=game.name,
            agent=agent.label,
            opponent=opponent.label,
            seat=seat,
            training_seed=seed if trains else None,
            episodes=experiment.episodes,
            told=told,
            **condition._asdict(),
        )
        self._certify_others(record, setting, others)
        sides, seated = seating(setting, rivals), list(others)
        seated.insert(sides.index(setting.side), (agent, player))
        players, labels = tuple(each for _, each in seated), tuple(each.label for each, _ in seated)
        rules = Rules(game, setting.rounds, continuation=experiment.continuation)
        settings = self.manifest.settings.model_copy(update={"talk": setting.talk})
        cell = Cell(record, rules, settings, sides, players, labels, pool, tuple(design.columns))
        self._describe(cell, seated, knowing)
        if opponent.label not in labels:  # a lineup's own name
            self._name(opponent, None)
        return cell

    def _certify_others(self, record: CellRecord, setting: Setting, others: Seated) -> None:
        """Every seat that a policy plays gets rows. In a tournament of two seats, so does a strategy's."""
        if len(setting.game.players) == 2 and others[0][0].label == record.opponent:
            is_policy = isinstance(others[0][1], Agent)
            shares_a_ranking = self._tournament and setting.game.kind.name != "group"
            record.opponent_role = "agent" if shares_a_ranking else "opponent" if is_policy else None
            return
        for seat, (entrant, player) in zip(setting.other_seats, others, strict=False):
            if isinstance(player, Agent):
                # Its rows must differ from those of another cell in which it has the same seat.
                company = "" if entrant.label == record.opponent else f" with {record.opponent}"
                where = f" in seat {record.seat}" * bool(record.seat)
                record.members.append(
                    CertifiedSeat(entrant.label, "opponent", record.agent + where + company, seat)
                )

    def _told(self, setting: Setting, told: Told, others: Seated, label: str) -> tuple[Strategy, ...]:
        if told == "nothing":
            return ()
        pool = (
            self._pools[setting.game.name, setting.seat] if told == "pool" else (_describable(others, label),)
        )
        # One that is too large is refused now, before play.
        told_the_pool(setting.side, pool_machine(pool), setting.rounds, setting.continuation)
        return pool

    def _describe(self, cell: Cell, seated: Seated, setting: Setting) -> None:
        """Add to the manifest what a report needs in order to certify this cell again."""
        game, manifest = cell.rules.game, self.manifest
        if game.name not in manifest.games:
            manifest.games[game.name] = GameRecord.of(game)
        for place, rows in cell.certified.items():
            cell.settings.check(game, rows.seat, manifest.references)
            key = StrategyRecord.key(game.name, rows.seat, rows.opponent)
            if (machine := cell.machine_facing(place)) and key not in manifest.strategies:
                manifest.add_strategy(key, machine)
        for side, (entrant, player) in zip(cell.sides, seated, strict=True):
            if isinstance(player, Strategy) and player._seat is not None:  # `nash` is one of many equilibria
                key = StrategyRecord.key(game.name, 1 - side.seat, entrant.label)
                if key not in manifest.strategies:
                    manifest.add_strategy(key, player)
            at = setting if side is setting.side else setting.at(side.seat)
            self._add_player(entrant, player, cell.record.levels_in(side.seat), partial(opening_view, at))

    def _require_fit(self, listed: dict[str, list[str]], lenient: set[str]) -> None:
        for kind, labels in listed.items():
            playing = {getattr(cell.record, kind) for cell in self.cells}
            if self._tournament and kind != "game":  # one of the two seats is enough
                playing = {
                    label for cell in self.cells for label in (cell.record.agent, cell.record.opponent)
                }
            for label in labels:
                excused = f"{kind}s" in lenient and self.cells
                if label not in playing and kind != "agent":
                    self.manifest.suite = None  # a part of a suite does not give its score
                reason = self._misfits.get((kind, label))
                if kind == "opponent" and self.cells:  # it may fit the game, and have no agent to meet
                    reason = reason or self._misfits.get(("matchup", label))
                if label not in playing and not excused and reason:
                    raise DoesNotFit(f"the {kind} {label} has no place in the grid: {reason}")


def _describable(others: Seated, label: str) -> Strategy:
    if (machine := as_machine([player for _, player in others])) is None:
        raise ValueError(
            f"agents can be told only about finite-state strategies, and {label} is not one: "
            "leave it out, or use told=nothing"
        )
    return machine
