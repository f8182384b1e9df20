"""A study's primary measure: the one, named in advance, on which the report states its findings."""

from regret_envs.errors import unknown

OWN = "own:"  # before the name of a measure that the user supplies after the run
MEASURES = (
    *("score", "return", "regret", "lookahead_regret", "avoidable_regret", "belief_regret", "action_regret"),
    *("cooperation", "expected_cooperation", "prediction_error", "brier"),
)


def checked_primary(name: str | None) -> str | None:
    """A user's own measure must say that it is one, so that a slip of the pen is found before the run."""
    if name is None or name in MEASURES or (name.startswith(OWN) and name.removeprefix(OWN).strip()):
        return name
    raise ValueError(
        f"{unknown('primary measure', name, MEASURES)} (for a measure of your own, write {OWN}NAME)"
    )
