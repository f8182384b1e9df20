"""Correcting an estimate of calls and tokens by the real counts of a pilot."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Floats
from regret_envs.agents.llm import tokens
from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.agents.llm.ledger import Account

KINDS = 4
_LEAST_GROWTH = 10  # tokens by which prompts must differ before we trust a slope


class PilotCall(NamedTuple):
    account: Account
    request: Request
    reply: Reply


def kind_of(request: Request) -> int:
    """Replies differ much in length: probabilities, JSON, a label, or free text."""
    return [request.scored, bool(request.schema), bool(request.labels), True].index(True)


def is_reask(request: Request) -> bool:
    return not request.scored and any(each["role"] == "assistant" for each in request.messages[:-1])


class Correction:
    """Each kind of request is corrected apart. A kind that the pilot did not send keeps our guess.

    Attributes:
        cached_share: the share of the input that the provider had cached.
    """

    def __init__(self, calls: Sequence[PilotCall]) -> None:
        kinds = {kind_of(call.request) for call in calls if not is_reask(call.request)}
        self._matrices = {
            kind: _matrix([call for call in calls if kind_of(call.request) == kind]) for kind in kinds
        }
        sent = sum(tokens.used(call.request, call.reply)[0] for call in calls)
        self.cached_share = min(sum(call.reply.cached_input_tokens or 0 for call in calls) / max(sent, 1), 1)

    def applied_to(self, guess: Floats) -> Floats:
        """`guess` has calls, input tokens and output tokens for each kind. Returns the three totals."""
        corrected = [self._matrices.get(kind, np.eye(3)) @ row for kind, row in enumerate(guess)]
        totals: Floats = np.sum(corrected, axis=0).clip(0)
        return totals

    def calls_unlike_any_in(self, guess: Floats) -> float:
        return float(sum(row[0] for kind, row in enumerate(guess) if kind not in self._matrices))


def _matrix(calls: Sequence[PilotCall]) -> Floats:
    """From our calls, input and output to the real ones. A question's re-asks are counted with it."""
    first = [call for call in calls if not is_reask(call.request)]
    sent, received = np.sum([tokens.used(call.request, call.reply) for call in calls], axis=0) / len(first)
    tries, guessed = len(calls) / len(first), np.mean([tokens.input_tokens(call.request) for call in first])
    slope = _slope(first)
    slope = sent / guessed if slope is None else slope * tries
    return np.array([[tries, 0, 0], [sent - slope * guessed, slope, 0], [received, 0, 0]])


def _slope(calls: Sequence[PilotCall]) -> float | None:
    """The real tokens for each of ours as an episode goes on, or None if no prompt grew enough.

    The ratio of the totals is too high where a server adds a long prompt of its own.
    """
    episodes = defaultdict(list)
    for account, request, reply in calls:
        episodes[account, request.sample[0]].append(
            (tokens.input_tokens(request), tokens.used(request, reply)[0])
        )
    ours, real = np.concatenate([each - np.mean(each, axis=0) for each in episodes.values()]).T
    return max(float(ours @ real / (ours @ ours)), 0.0) if np.ptp(ours) >= _LEAST_GROWTH else None
