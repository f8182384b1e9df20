"""The regret on which a round is scored, and its four sources."""

from regret_envs._checks import Floats
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.certificate.diagnosis import (
    Horizon,
    loss_of,
    losses_in_the_round,
    losses_over_the_episode,
    losses_without_a_plan,
)
from regret_envs.certificate.scored import ONE_STEP
from regret_envs.certificate.ties import action_values


def losses(chunk: RowChunk) -> dict[str, Floats]:
    """`loss`, and its part under each name of `SOURCES` and `DOUBTS`. NaN where a round is not certified."""
    regret, cause = (chunk.numbers(chunk.scored.prefix + name) for name in ("regret", "cause"))
    loss = loss_of(regret, cause)
    if chunk.scored == ONE_STEP:
        belief_regret, predicts = chunk.numbers("belief_regret"), chunk.side.predicts
        return {"loss": loss} | losses_in_the_round(loss, cause, belief_regret, chunk.has_truth, predicts)
    machine, played = chunk.machines[chunk.scored], chunk.played(chunk.scored)
    if (endings := machine.endings()) is not None:
        return {"loss": loss} | losses_without_a_plan(loss, machine.payoffs(), played, endings)
    values = action_values(machine.payoffs(), chunk.side.rows(played.mu))
    later_rounds = chunk.table["rounds_left"].to_numpy() - 1
    horizon = Horizon(later_rounds, chunk.continuation, chunk.numbers("told_rounds") == 0, machine.reactions)
    return {"loss": loss} | losses_over_the_episode(
        loss, values, chunk.payoffs, played, chunk.reaction, horizon
    )
