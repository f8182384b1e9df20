"""What a run would ask of its language models, worked out from the prompts that it would send."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.agents.llm import tokens
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Request
from regret_envs.envs.players import PolicyPlayer
from regret_envs.envs.puzzle_views import view_of
from regret_envs.envs.rules import Episode
from regret_envs.policy import Decision, Message, View
from regret_envs.protocol import Agent, Stateless, innermost
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.correction import KINDS, Correction, PilotCall, kind_of
from regret_envs.runs.play.lockstep import lockstep
from regret_envs.runs.play.strategies import episode_lengths
from regret_envs.runs.play.tasks import Task

# Prompts grow evenly, so we write those of a few early rounds and interpolate or extrapolate the others.
_SAMPLED_ROUNDS, _LAST_SAMPLED_ROUND = 5, 100
_SAMPLED_PAIRS = 60  # of each skill's puzzles
_SAMPLED_HANDS = 100  # of each cell, where the play decides how long an episode is


@dataclass
class CostEstimate:
    """`cost` is None for a model without a price. `guessed_calls` are of a kind that no pilot has sent.

    `further_calls` may come on top of `calls`, if every hand lasts as long as it can.
    """

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    guessed_calls: int = 0
    further_calls: int = 0


def estimate(
    tasks: Iterable[Task], pilot: Mapping[str, Sequence[PilotCall]] | None = None
) -> dict[str, CostEstimate]:
    """What each model would use if no reply were cached. The result and the pilot's calls are by label."""
    estimates = defaultdict[str, CostEstimate](CostEstimate)
    corrections = {label: Correction(calls) for label, calls in (pilot or {}).items()}
    for cell, episodes in tasks:
        for place, (label, player) in enumerate(zip(cell.labels, cell.players, strict=True)):
            if not isinstance(player, Agent):
                continue
            if cell.rules.game.kind.is_repeated:
                guess = longest = _guess(cell, place, player, episodes)
            else:
                guess, longest = _in_hands(cell, place, player, episodes)
            if guess is None or longest is None:
                continue
            total, model = estimates[label], innermost(player)
            correction = corrections.get(label) or Correction([])
            calls, sent, received = (round(each) for each in correction.applied_to(guess))
            total.calls += calls
            total.further_calls += round(correction.applied_to(longest)[0]) - calls
            total.input_tokens += sent
            total.output_tokens += received
            total.guessed_calls += round(correction.calls_unlike_any_in(guess))
            if isinstance(model, LanguageAgent) and model.price:
                cost = model.price.cost(sent, received, sent * correction.cached_share)
                total.cost = (total.cost or 0.0) + cost
    return dict(estimates)


def _guess(cell: Cell, place: int, agent: Agent, episodes: Ints) -> Floats | None:
    """For each kind of request, the calls, input tokens and output tokens if every reply were usable."""
    if not cell.puzzles:
        if (by_round := _by_round(cell, place, agent)) is None:
            return None
        return _in_episodes(
            by_round, episode_lengths(cell.seed, episodes, cell.rules.rounds, cell.rules.continuation)
        )
    if not agent.questions(view_of(cell.puzzles[0])):
        return None
    pairs = episodes[:_SAMPLED_PAIRS].tolist()
    views = [view_of(position) for pair in pairs for position in cell.twins(pair)]
    return _counted(_questions(agent, views)) * len(episodes) / len(pairs)


class _UniformStandIn(Stateless):
    """Moves at random in a policy's place, and keeps the views."""

    def __init__(self) -> None:
        self.views: list[View] = []

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        self.views += views
        masks = (np.isin(range(view.game.side(view.seat).actions), view.legal or ()) for view in views)
        return [Decision(mask / mask.sum()) for mask in masks]


def _in_hands(cell: Cell, place: int, agent: Agent, episodes: Ints) -> tuple[Floats | None, Floats | None]:
    """The counts in the run's own deals if every policy moved at random; and in the longest hands."""
    players = [_UniformStandIn() if isinstance(each, Agent) else each for each in cell.players]
    stand_in, sampled = players[place], episodes[:_SAMPLED_HANDS].tolist()
    assert isinstance(stand_in, _UniformStandIn)
    list(lockstep(replace(cell, players=tuple(players)), sampled, threaded=False))
    distinct = {view.information_set: view for view in stand_in.views}
    counts = {known: _counted(_questions(agent, [view])) for known, view in distinct.items()}
    if not any(each.any() for each in counts.values()):
        return None, None
    usual = np.sum([counts[view.information_set] for view in stand_in.views], axis=0) / len(sampled)
    longest = np.max(list(counts.values()), axis=0) * cell.rules.rounds
    return usual * len(episodes), longest * len(episodes)


def _questions(agent: Agent, views: Iterable[View]) -> list[tuple[Request, int]]:
    """Each request, with the expected tokens of its reply."""
    model = innermost(agent)
    expected = model.expected_output if isinstance(model, LanguageAgent) else tokens.output_tokens
    return [(request, expected(request)) for view in views for request in agent.questions(view)]


def _counted(asked: Iterable[tuple[Request, int]]) -> Floats:
    counts = np.zeros((KINDS, 3))
    for request, output in asked:
        counts[kind_of(request)] += 1, tokens.input_tokens(request), output
    return counts


def _by_round(cell: Cell, place: int, agent: Agent) -> dict[int, Floats] | None:
    """The counts in some rounds of a made-up episode."""
    side, talk, model = cell.sides[place], cell.settings.talk, innermost(agent)
    player = PolicyPlayer(agent, side, cell.asks_for_whole_plan(place), cell.pool or None, talk)
    player.begin(episode := Episode(cell.rules, 0, 0))
    if not agent.questions(player.views(side.seen([0]))[0]):
        return None
    speakers = [
        (other.seat, " ".join(["word"] * speaker.capped_output(tokens.MESSAGE_TOKENS)))
        for other, speaker in zip(cell.sides, map(innermost, cell.players), strict=True)
        if isinstance(speaker, LanguageAgent)
    ]
    sampled = (
        np.linspace(0, min(cell.rules.rounds - 1, _LAST_SAMPLED_ROUND), _SAMPLED_ROUNDS).astype(int).tolist()
    )
    found = {}
    for number in range(sampled[-1] + 1):
        episode.round = number
        asked = []
        for seat, text in speakers * talk:
            if seat == side.seat and episode.round in sampled:
                request = model.message_question(player.views(None)[0])
                asked.append((request, model.capped_output(tokens.MESSAGE_TOKENS)))
            player.hear(Message(episode.round, seat, text))
        if episode.round in sampled:
            found[episode.round] = _counted(asked + _questions(agent, player.views(side.seen([0]))))
        player.record(episode.round % side.actions, episode.round % side.other_actions)
    return found


def _in_episodes(by_round: dict[int, Floats], lengths: Ints) -> Floats:
    """The counts of episodes of these lengths, in all."""
    sampled, rounds = np.array(list(by_round)), np.arange(lengths.max())
    totals = []
    for amounts in np.reshape(list(by_round.values()), (len(by_round), -1)).T:
        growth = (amounts[-1] - amounts[-2]) / (sampled[-1] - sampled[-2]) if len(sampled) > 1 else 0.0
        each = np.interp(rounds, sampled, amounts) + max(growth, 0) * (rounds - sampled[-1]).clip(0)
        totals.append(float(each.cumsum()[lengths - 1].sum()))
    return np.reshape(totals, (KINDS, -1))
