"""A recorded policy: a JSON object from the other player's moves so far to the next move."""

import hashlib
import json
import math
from collections.abc import Sequence
from typing import Any

from regret_envs._checks import one_hot, text_file
from regret_envs.errors import DoesNotFit
from regret_envs.policy import Decision, Setting, View
from regret_envs.protocol import Stateless


class Table(Stateless):
    """`labels` names the actions in order, as the file spells them; by default, as the game does."""

    rounds_remembered = math.inf

    def __init__(self, setting: Setting, target: str, *, labels: list[str] | None = None) -> None:
        side = setting.side
        self._path, self._labels = target, [label.casefold() for label in labels or side.labels]
        if (
            setting.game.kind.name != "simultaneous"
            or not len(set(self._labels)) == side.actions == side.other_actions
        ):
            raise DoesNotFit(
                f"it needs a simultaneous game with {len(set(self._labels))} actions for each player"
            )
        text = text_file(target)
        self.fingerprint = hashlib.sha256(text.encode()).hexdigest()
        try:
            table = json.loads(text, object_pairs_hook=self._read)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{target} is not JSON: {error}") from None
        if not isinstance(table, dict) or not table:
            raise ValueError(f"{target} must be a JSON object from the other player's moves to a move")
        self._moves: dict[str, int] = table
        covered = max(map(len, table)) // min(map(len, self._labels)) + 1
        if setting.rounds > covered:
            raise ValueError(
                f"{target} covers {covered} rounds, not {setting.rounds}: play {covered} or fewer"
            )

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        keys = ["".join(self._labels[other] for _, other in view.history) for view in views]
        if missing := [key for key in keys if key not in self._moves]:
            raise ValueError(f"{self._path} has no entry for the moves {missing[0].upper()!r}")
        return [Decision(one_hot(self._moves[key], len(self._labels))) for key in keys]

    def _read(self, entries: list[tuple[str, Any]]) -> dict[str, int]:
        moves: dict[str, int] = {}
        for history, move in entries:
            if (label := str(move).strip().casefold()) not in self._labels:
                raise ValueError(
                    f"{self._path} answers {history[:40]!r} with {move!r:.40}, which is not a label: "
                    "name its actions in order, as in labels=[J,F]"
                )
            action = self._labels.index(label)
            if moves.setdefault(history.strip().casefold(), action) != action:
                raise ValueError(f"{self._path} answers {history[:40]!r} in two different ways")
        return moves
