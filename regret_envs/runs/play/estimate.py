"""What a run would ask of its language models, worked out without asking them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.agents.llm import tokens
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.envs.players import PolicyPlayer
from regret_envs.envs.rules import Episode
from regret_envs.policy import Message
from regret_envs.protocol import Agent, innermost
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.strategies import episode_lengths
from regret_envs.runs.play.tasks import Task

# Prompts grow evenly, so we write those of a few early rounds and interpolate or extrapolate the others.
_SAMPLED_ROUNDS, _LAST_SAMPLED_ROUND = 5, 100


@dataclass
class CostEstimate:
    """`cost` is None for a model without a price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def estimate(tasks: Iterable[Task]) -> dict[str, CostEstimate]:
    """What each model would use, by its label, if every reply were usable and none were cached."""
    usages = defaultdict[str, CostEstimate](CostEstimate)
    for cell, episodes in tasks:
        for place, player in enumerate(cell.players):
            if not isinstance(player, Agent) or (by_round := _by_round(cell, place, player)) is None:
                continue
            lengths = episode_lengths(cell.seed, episodes, cell.rules.rounds, cell.rules.continuation)
            calls, sent, received = (round(each) for each in _in_episodes(by_round, lengths))
            usage, model = usages[cell.labels[place]], innermost(player)
            usage.calls += calls
            usage.input_tokens += sent
            usage.output_tokens += received
            if isinstance(model, LanguageAgent) and model.price:
                usage.cost = (usage.cost or 0.0) + model.price.cost(sent, received)
    return dict(usages)


def _by_round(cell: Cell, place: int, agent: Agent) -> dict[int, Floats] | None:
    """Calls, input tokens and output tokens in some rounds of a made-up episode."""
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
        asked = []  # each request, with the expected tokens of its reply
        for seat, text in speakers * talk:
            if seat == side.seat and episode.round in sampled:
                request = model.message_question(player.views(None)[0])
                asked.append((request, model.capped_output(tokens.MESSAGE_TOKENS)))
            player.hear(Message(episode.round, seat, text))
        if episode.round in sampled:
            for request in (each for view in player.views(side.seen([0])) for each in agent.questions(view)):
                is_language_agent = isinstance(model, LanguageAgent)
                asked.append(
                    (
                        request,
                        model.expected_output(request)
                        if is_language_agent
                        else tokens.output_tokens(request),
                    )
                )
            found[episode.round] = np.sum(
                [(1, tokens.input_tokens(each), out) for each, out in asked], axis=0
            )
        player.record(episode.round % side.actions, episode.round % side.other_actions)
    return found


def _in_episodes(by_round: dict[int, Floats], lengths: Ints) -> list[float]:
    """The calls, input tokens and output tokens of episodes of these lengths, in all."""
    sampled, rounds = np.array(list(by_round)), np.arange(lengths.max())
    totals = []
    for amounts in np.array(list(by_round.values()), float).T:
        growth = (amounts[-1] - amounts[-2]) / (sampled[-1] - sampled[-2]) if len(sampled) > 1 else 0.0
        each = np.interp(rounds, sampled, amounts) + max(growth, 0) * (rounds - sampled[-1]).clip(0)
        totals.append(float(each.cumsum()[lengths - 1].sum()))
    return totals
