"""Refusing a primary measure that a study cannot give, before any call is paid for."""

from collections.abc import Container, Sequence

from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.certificate.scored import AVOIDABLE
from regret_envs.runs.plan.cell import Cell
from regret_envs.store.primary import OWN

_OF_PREDICTIONS = ("belief_regret", "action_regret", "prediction_error", "brier")


def require_measurable(primary: str | None, cells: Sequence[Cell], varied: Container[str]) -> None:
    """`varied` has the labels of the players that factors vary. Findings are about those alone."""
    if primary is None or primary.startswith(OWN):
        return
    if any(cell.puzzles for cell in cells) and primary not in ("score", AVOIDABLE.column):
        raise ValueError(f"the primary measure of puzzles is score or {AVOIDABLE.column}, and not {primary}")
    obstacles = [
        _obstacle(primary, cell, place)
        for cell in cells
        for place, label in enumerate(cell.labels)
        if label in varied
    ]
    if obstacles and all(obstacles):
        raise ValueError(f"the primary measure {primary} could not be measured, because {obstacles[0]}")


def _obstacle(primary: str, cell: Cell, place: int) -> str | None:
    player = cell.players[place]
    if primary == AVOIDABLE.column and cell.record.told == "nothing":
        return "the agents are told nothing of their opponents: add --told pool"
    if primary.endswith("cooperation") and not cell.sides[place].is_two_by_two:
        return "it is for 2×2 games"
    if isinstance(player, LanguageAgent):
        if primary == "expected_cooperation" and player.method == "move":
            return "with method=move a model gives no probabilities: use cooperation, or another method"
        if primary in _OF_PREDICTIONS and not player.asks_predictions:
            return f"{cell.labels[place]} is not asked to predict"
    return None
