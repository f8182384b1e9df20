"""The puzzles as a task of Inspect: `inspect eval regret_envs/puzzles --model PROVIDER/MODEL`.

Inspect sends the requests. The questions, the asking again and the reading of replies are those of a run.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from math import nan
from statistics import fmean
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from regret_envs.agents.llm import puzzle_play
from regret_envs.agents.llm.backend import Backend, Reply, Request
from regret_envs.agents.llm.inspect_messages import reply_of, to_inspect
from regret_envs.agents.llm.labels import NEUTRAL
from regret_envs.api.puzzles import Puzzle, make_puzzles
from regret_envs.errors import NoUsableReply
from regret_envs.puzzles.position import SKILLS, TWINS
from regret_envs.puzzles.recipe import Span


@task
def puzzles(
    pairs: int = 60,
    seed: int = 0,
    skills: str | Sequence[str] = SKILLS,
    members: Span = (2, 4),
    rounds_left: Span = (1, 10),
    margin: float = 0.5,
    reasoning: bool = False,
    reasks: int = 2,
) -> Task:
    """`reasoning` and `reasks` are a model's options in a run. `make_puzzles` explains the others."""
    drawn = make_puzzles(pairs, seed, skills=skills, members=members, rounds_left=rounds_left, margin=margin)
    options = {"reasoning": reasoning, "reasks": reasks}
    # In this order, `--limit` keeps whole pairs of every skill.
    in_turn = sorted(enumerate(drawn), key=lambda each: each[1].pair)
    samples = [_sample(puzzle, number % TWINS, options) for number, puzzle in in_turn]
    return Task(samples, solver=move(**options), scorer=pair_score(), version=1)


def _sample(puzzle: Puzzle, twin: int, options: dict[str, Any]) -> Sample:
    pair = f"{puzzle.skill}-{puzzle.pair}"
    return Sample(
        to_inspect(puzzle.messages(**options)),
        id=f"{pair}-{'ab'[twin]}",
        target=NEUTRAL[puzzle.values.argmax()],
        metadata={
            "skill": puzzle.skill,
            "pair": pair,
            "values": puzzle.values.tolist(),
            "puzzle": asdict(puzzle),
        },
    )


class _NotYetAsked(Exception):
    def __init__(self, request: Request) -> None:
        self.request = request


class _RepliesSoFar(Backend):
    """A run's agent waits for each reply, and Inspect's solvers must not. So it starts again after each."""

    def __init__(self, replies: list[Reply]) -> None:
        self._replies = iter(replies)

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        if (reply := next(self._replies, None)) is None:
            raise _NotYetAsked(requests[0])
        return [reply]


@solver
def move(**options: Any) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        view, replies = Puzzle(**state.metadata["puzzle"]).view, list[Reply]()
        while True:
            try:
                state.store.set(
                    "action", puzzle_play.puzzle_model(_RepliesSoFar(replies), **options).act(view).action
                )
                return state
            except NoUsableReply as fault:
                state.store.set("unusable", str(fault))
                return state
            except _NotYetAsked as question:
                state.messages = to_inspect(question.request.messages)
            state = await generate(state)
            replies.append(reply_of(state.output))

    return solve


@metric
def skill_scores() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        """Only whole pairs count: one twin alone can be won by chance."""
        pairs = defaultdict(list)
        for each in scores:
            assert each.sample_metadata
            pairs[each.sample_metadata["skill"], each.sample_metadata["pair"]].append(each.score.as_float())
        by_skill = defaultdict[str, list[float]](list)
        for (skill, _), twins in pairs.items():
            by_skill[skill] += twins if len(twins) == TWINS else []
        means: dict[str, float] = {skill: fmean(by_skill[skill]) for skill in SKILLS if by_skill[skill]}
        unusable = fmean(each.score.as_float() == 0 for each in scores)
        return {"score": fmean(means.values() or [nan]), **means, "unusable": unusable}

    return compute


@scorer(metrics=[skill_scores(), stderr(cluster="pair")])
def pair_score() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        """1 for the best move, −1 for the other, and 0 for no usable reply. A pair's mean is its score."""
        if (action := state.store.get("action")) is None:
            return Score(value=0, explanation=f"It counts as uniform play: {state.store.get('unusable')}")
        values = state.metadata["values"]
        worth = ", and ".join(f"{label} {value:.2f}" for label, value in zip(NEUTRAL, values, strict=False))
        return Score(
            value=1 if NEUTRAL[action] == target.text else -1,
            answer=NEUTRAL[action],
            explanation=f"The expected totals from this round on: {worth}.",
        )

    return score
