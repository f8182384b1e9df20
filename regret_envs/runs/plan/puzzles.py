"""The cells of a run of puzzles. A cell is an agent and a skill, and an episode is a pair of twins."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

from regret_envs.agents.llm.ledger import Ledger
from regret_envs.agents.llm.puzzle_play import with_puzzle_defaults
from regret_envs.agents.make import as_policy
from regret_envs.envs.puzzle_views import view_of
from regret_envs.envs.rules import Rules
from regret_envs.errors import DoesNotFit, unknown
from regret_envs.policy import Decision, Setting, View
from regret_envs.protocol import Agent, Wrapper, as_agent
from regret_envs.puzzles.position import TWINS, Skill
from regret_envs.puzzles.recipe import Recipe, checked_recipe
from regret_envs.puzzles.search import find_puzzles
from regret_envs.runs.plan import entrants, model_options
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.plan.entrants import Entrant
from regret_envs.runs.plan.experiment import Experiment
from regret_envs.runs.plan.plan import Plan, check_size
from regret_envs.specs import registry
from regret_envs.specs.build import build_player
from regret_envs.specs.syntax import parse
from regret_envs.store.records import CellRecord, PuzzleSet

_DECIDED_BY_THE_PUZZLE = ("games", "opponents", "seats", "rounds", "continuation", "told", "talk")
_FOR_WHOLE_EPISODES = ("training_seeds", "confidence", "context")


class PuzzlePlan(Plan):
    def __init__(self, experiment: Experiment, ledger: Ledger) -> None:
        recipe = _recipe(experiment)
        super().__init__(experiment.model_copy(update={"rounds": TWINS, "seed": recipe.seed}), ledger, "run")
        if self._design.varies_talk:
            raise ValueError("a factor cannot set talk in a run of puzzles, for nobody is there to talk to")
        listed = entrants.entrants(experiment.agents, experiment.temperatures, experiment.model_options)
        agents = self._with_baselines(listed, registry.PUZZLE_BASELINES)
        models = self._enter(agents, [])
        check_size(
            len(recipe.skills) * sum(self._design.count(a.label in models, False, False) for a in agents)
        )
        self._puzzles = self.manifest.puzzles = PuzzleSet.of(recipe.difficulty, find_puzzles(recipe))
        for agent in agents:
            for levels, _ in self._design.conditions(agent.label in models, False, False):
                player = self._player(agent, levels)
                self.cells += [self._cell(agent.label, player, skill, levels) for skill in recipe.skills]
        self._finish()

    def identity(self) -> str:
        return super().identity() + repr(self._puzzles.difficulty)

    def _player(self, entrant: Entrant, levels: dict[str, str]) -> Agent:
        if self._design.columns:
            options = self._design.model_options(levels)
            options.pop(model_options.PROMPT_WITHOUT_A_TEMPLATE, None)
            entrant = entrant.with_options(options)
        entrant, view = _with_defaults(entrant), view_of(next(iter(self._puzzles.positions.values()))[0])
        built = entrant.built(_setting(view, self._ledger))
        player: Agent = with_puzzle_defaults(as_agent(as_policy(built)))
        if _is_built_from_the_table(entrant.source) and not player.has_learned_its_game:
            player = _BuiltForEachPuzzle(player, entrant.source)
        elif player.plays_one_game or player.has_learned_its_game:
            raise DoesNotFit(
                f"{entrant.label} does not fit puzzles: it was made for one game, and each puzzle has its own"
            )
        self._add_player(entrant, player if isinstance(built, Agent) else built, levels, lambda: view)
        return player

    def _cell(self, label: str, player: Agent, skill: Skill, levels: dict[str, str]) -> Cell:
        positions, manifest = self._puzzles.positions[skill], self.manifest
        game = positions[0].game  # all have its shape
        manifest.settings.check(game, 0, manifest.references)
        record = CellRecord(
            game=skill,
            agent=label,
            opponent="pool",
            seat=0,
            episodes=len(positions) // TWINS,
            told="pool",
            levels=levels,
        )
        return Cell(
            record,
            Rules(game, TWINS),
            manifest.settings,
            sides=(game.side(0),),
            players=(player,),
            labels=(label,),
            factors=tuple(self._design.columns),
            puzzles=positions,
        )


class _BuiltForEachPuzzle(Wrapper):
    """A built-in agent works its play out from the table and the pool that it is built for."""

    def __init__(self, first: Agent, spec: str) -> None:
        super().__init__(first)
        self._spec, self.decides_from_the_view = spec, True

    def act(self, view: View) -> Decision:
        agent = as_agent(as_policy(build_player(self._spec, _setting(view))))
        agent.prepare()
        return agent.act(view)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return list(map(self.act, views))


def _setting(view: View, ledger: Ledger | None = None) -> Setting:
    return Setting(view.game, view.seat, view.rounds, ledger=ledger, pool=view.pool)


def _is_built_from_the_table(source: Any) -> bool:
    """Models and the user's own code are built once, since that may be slow, and they read the view."""
    if not isinstance(source, str):
        return False
    spec = parse(source)
    if spec.name == "guard":
        return _is_built_from_the_table(str(spec.options["agent"]))
    return spec.name not in (registry.OWN_CODE, *registry.LANGUAGE_MODELS)


def _with_defaults(entrant: Entrant) -> Entrant:
    if isinstance(entrant.source, str) and (complete := model_options.for_puzzles(entrant.source)):
        return entrant._replace(name=complete.identity, source=str(complete))
    return entrant


def _recipe(experiment: Experiment) -> Recipe:
    given, options = experiment.model_fields_set, dict(experiment.puzzles or {})
    for key in given.intersection(_DECIDED_BY_THE_PUZZLE + _FOR_WHOLE_EPISODES):
        raise ValueError(f"a run of puzzles takes no {key}: each puzzle is one decision in a game of its own")
    if "episodes" in given:
        raise ValueError("a run of puzzles takes no episodes: choose the number of pairs, as with --pairs 20")
    known = signature(checked_recipe).parameters
    for key in options.keys() - known:
        raise unknown("key of puzzles", key, known)
    if "seed" in given and options.setdefault("seed", experiment.seed) != experiment.seed:
        raise ValueError("seed draws the puzzles, and puzzles has another seed of its own: keep one")
    return checked_recipe(**options)
