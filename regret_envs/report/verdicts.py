"""Sentences on where each agent loses and why, or on what would tell the cause."""

from typing import Any

import pandas as pd

from regret_envs.report.losses import DOUBTS, SOURCES
from regret_envs.report.summary import explained
from regret_envs.report.tally import PLAYER

_OVER_THE_EPISODE = {
    "belief": "comes from misjudging the opponent",
    "action": "comes from moves that were wrong even by its own picture of the opponent",
    "short-sightedness": "is short-sightedness: moves that were good for the moment and cost it later",
    "unknown": "has no known cause",
}
_IN_THE_ROUND = {
    "belief": "comes from predicting the other's move wrongly",
    "action": "comes from moves that it did not expect to pay most in their round",
    "unknown": "has no known cause",
}
_ONLY_THE_ROUND = (
    "One-step regret is the price of a move in its own round. It leaves out how the other player reacts, "
    "so it does not say who played well."
)
_WHAT_WOULD_TELL = {
    "without_belief": "It stated no belief. To tell the cause, have it state {picture}{or_tell}.",
    "without_reaction": "It did not say how it expects the opponent to react. "
    "A stated reaction would tell the cause.",
    "without_truth": "To tell the cause, the other player's policy must be known, and its own belief.",
    "at_a_hidden_end": "It was not told the number of rounds, "
    "so it is not blamed for what it lost in the last one.",
    "myopic_without_reaction": "It stated no reaction, so we cannot tell whether it misjudged "
    "how the opponent reacts or did not plan ahead.",
}
_WORTH_A_SENTENCE = 0.1  # of its regret


def verdicts(board: pd.DataFrame, summary: pd.DataFrame, cells: pd.DataFrame, kind: str) -> list[str]:
    """For each row of the leaderboard. `summary` and `cells` have the same rows."""
    own = cells.reindex(
        columns=[*PLAYER, "game", "opponent", "seat", "range", "episodes", *DOUBTS, "foreseen", "avoidable"]
    )
    own = own.assign(loss=summary["scored_regret"].to_numpy(), hindsight=summary["hindsight"].to_numpy())
    by_player = dict(iter(own.assign(explained=explained(cells, PLAYER)).groupby(PLAYER, sort=False)))
    return [
        _verdict(row, by_player[tuple(row[name] for name in PLAYER)], kind)
        for row in board.to_dict("records")
    ]


def _verdict(row: dict[str, Any], cells: pd.DataFrame, kind: str) -> str:
    if not row["episodes"]:
        return "It finished no episode."
    if pd.isna(row["cause"]):
        return "Its regret in a whole episode is not known: that needs the responder's answer to every offer."
    scored = cells[cells["explained"] & (cells["episodes"] > 0)]
    foreseen = bool((scored["foreseen"] > 0).all())
    if foreseen:
        regret = "avoidable regret" if (scored["avoidable"] > 0).all() else "lookahead regret"
    else:
        regret = "one-step regret" + " in hindsight" * bool((scored["hindsight"].dropna() == 1).all())
    if row["cause"] == "none":
        sentences = [
            f"It has no {regret}." if foreseen else "Each of its moves paid the most for its own round."
        ]
    else:
        sentences = [_worst_match(row, scored, regret, foreseen), *_doubts(scored, foreseen, kind)]
    if not foreseen:
        sentences.append(_ONLY_THE_ROUND)
    elif (cells["foreseen"] == 0).any():
        sentences.append("This leaves out its matches against players whose reactions cannot be worked out.")
    return " ".join(sentences)


def _worst_match(row: dict[str, Any], cells: pd.DataFrame, regret: str, foreseen: bool) -> str:
    worst = cells.loc[(cells["loss"] / cells["range"]).idxmax()]
    share = max(row[f"{name}_share"] for name in SOURCES)
    portion = "all" if share > 0.9995 else f"{min(share, 0.99):.0%}"
    seat = f" from seat {worst['seat']}" if cells["seat"].nunique() > 1 else ""
    relative = ", for the size of the payoffs," if cells["range"].nunique() > 1 else ""
    match = f"in {worst['game']}{seat} against {worst['opponent']}, {worst['loss']:,.2f} an episode"
    if foreseen:
        return (
            f"It loses most{relative} {match}; {portion} of its {regret} {_OVER_THE_EPISODE[row['cause']]}."
        )
    return f"Its {regret} is highest{relative} {match}; {portion} of it {_IN_THE_ROUND[row['cause']]}."


def _doubts(cells: pd.DataFrame, foreseen: bool, kind: str) -> list[str]:
    scaled = cells[list(DOUBTS)].div(cells["episodes"] * cells["range"], axis=0).sum()
    shares = scaled / (cells["loss"] / cells["range"]).sum()
    words = {
        "picture": "a belief and a reaction" if foreseen else "one",
        "or_tell": ", or play it both told the pool and told its opponent" * (foreseen and kind == "run"),
    }
    told = [name for name in DOUBTS if shares[name] >= _WORTH_A_SENTENCE]
    if "without_belief" in told or "without_reaction" in told:
        told = [name for name in told if name != "myopic_without_reaction"]  # that would say the same again
    return [_WHAT_WOULD_TELL[name].format(**words) for name in told]
