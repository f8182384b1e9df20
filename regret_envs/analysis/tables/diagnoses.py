"""Sentences on where each agent loses and why, or on what would tell the cause."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regret_envs._listing import listed
from regret_envs.analysis.measures.cell_key import PLAYER, CellKey
from regret_envs.analysis.tables.percents import shares_in_words
from regret_envs.analysis.tables.summary import explained
from regret_envs.certificate.diagnosis import DOUBTS, SOURCES
from regret_envs.certificate.scored import RegretKind, scored_regret
from regret_envs.certificate.tolerances import TIE
from regret_envs.games.words import seat_name

_OVER_THE_EPISODE = {
    "belief": "comes from misjudging the opponent",
    "action": "comes from moves that were wrong even by what it believed or saw",
    "short-sightedness": "comes from taking gains that cost it later, or from failing to find something out",
    "unknown": "has an unknown cause",
}
_IN_A_HAND = _OVER_THE_EPISODE | {
    "belief": "comes from misjudging what was hidden from it, such as a card",
    "action": "comes from ending a hand in a way that was worse by its own belief, or from random moves",
}
_IN_THE_ROUND = {
    "belief": "comes from predicting the other's move wrongly",
    "action": "comes from moves that it did not expect to pay most in their round",
    "unknown": "has an unknown cause",
}
_ONLY_THE_ROUND = (
    "One-step regret is the price of a move in its own round. It leaves out how the other player reacts, "
    "so it does not say who played well."
)
_WHAT_WOULD_TELL = {
    "without_belief": "It stated no belief{unknown}. To tell the cause, have it state {picture}{or_tell}.",
    "without_reaction": "We do not know how it expects the opponent to react. "
    "Where all move at once, a stated reaction would tell the cause{by_prompt}.{in_any_game}",
    "without_truth": "To tell the cause, the other player's policy must be known, and its own belief.",
    "at_a_hidden_end": "It was not told the number of rounds, "
    "so it is not blamed for what it lost in the last one.",
    "without_plan": "It does not say how it expects the hand to go on. So where its move or the best one "
    "does not end it, we cannot tell whether it misjudged the later play or chose badly.{in_any_game}",
    "myopic_without_reaction": "Without a stated reaction, “short-sighted” describes its moves only: "
    "it may have misjudged how the opponent reacts, or not planned ahead.",
}
_PLAY_TWICE = "run it with both --told pool and --told opponent, to see what knowing its opponent changes"
_WORTH_A_SENTENCE = 0.1  # of its regret
_Cells = list[dict[str, Any]]


class Diagnosis(NamedTuple):
    """`regret` names the `kind` of regret that it speaks of. `worst` is a cell in which it loses most."""

    finding: str
    caveats: tuple[str, ...] = ()
    regret: str | None = None
    worst: CellKey | None = None
    kind: RegretKind | None = None

    @property
    def text(self) -> str:
        return " ".join((self.finding, *self.caveats))


def shares_of_sources(row: Mapping[str, Any]) -> dict[str, str]:
    """In words, rounded once for every sentence, table and figure."""
    shares = np.nan_to_num([row[f"{name}_share"] for name in SOURCES]).tolist()
    return dict(zip(SOURCES, shares_in_words(shares), strict=True))


def diagnoses(board: pd.DataFrame, summary: pd.DataFrame, cells: pd.DataFrame, kind: str) -> list[Diagnosis]:
    """For each row of the leaderboard. `summary` and `cells` have the same rows."""
    own = cells.reindex(
        columns=[*CellKey._fields, "range", "episodes", *DOUBTS, "has_lookahead", "avoidable", "is_repeated"]
    )
    own = own.assign(loss=summary["scored_regret"].to_numpy(), hindsight=summary["hindsight"].to_numpy())
    by_player = defaultdict(list)  # plain records, for an audit may have thousands of players
    for cell in own.assign(explained=explained(cells, PLAYER)).to_dict("records"):
        by_player[tuple(cell[name] for name in PLAYER)].append(cell)
    compared = set(board["agent"][board["told"] == "pool"]) & set(board["agent"][board["told"] == "opponent"])
    return [
        _diagnosis(
            row,
            by_player[tuple(row[name] for name in PLAYER)],
            kind == "run" and row["agent"] not in compared,
        )
        for row in board.to_dict("records")
    ]


def _diagnosis(row: dict[str, Any], cells: _Cells, can_compare: bool) -> Diagnosis:
    if not row["episodes"]:
        return Diagnosis("It finished no episode.")
    if pd.isna(row["cause"]):
        return Diagnosis(
            "Its regret in a whole episode is not known: that needs the responder's answer to every offer."
            if any(cell["is_repeated"] for cell in cells)
            else "Its regret cannot be known without its opponent's strategy, so only its returns are given."
        )
    scored = [cell for cell in cells if cell["explained"] and cell["episodes"]]
    has_lookahead = all(cell["has_lookahead"] > 0 for cell in scored)
    kind = scored_regret(is_told=all(cell["avoidable"] > 0 for cell in scored), has_lookahead=has_lookahead)
    is_exact = has_lookahead or any(cell["hindsight"] < 1 for cell in scored)
    regret = kind.words if is_exact else f"{kind.words} in hindsight"
    worst = _worst_cells(scored) if row["cause"] != "none" else []
    cause = _main_cause(row, scored, regret, has_lookahead) if worst else None
    if not worst:
        sentences = [
            f"It has no {regret}." if has_lookahead else "Each of its moves paid the most for its own round."
        ]
    else:
        sentences = [
            f"{cause} {_worst_match(scored, worst, regret, has_lookahead)}",
            *_doubts(row, scored, has_lookahead, can_compare),
        ]
    if row["interventions"] and row["cause"] != "none":
        sentences.append(
            f"A guard changed {row['interventions'] / row['rounds']:.0%} of its decisions, "
            "and they are judged as played."
        )
    if row["failed"]:
        sentences.append(
            "This leaves out the episodes in which it failed, which may have been the hard ones."
        )
    if not has_lookahead:
        sentences.append(_ONLY_THE_ROUND)
    elif left_out := sorted({cell["opponent"] for cell in cells if cell["has_lookahead"] == 0}):
        whom = listed(left_out, "or")
        sentences.append(f"This leaves out matchups against {whom}, whose reactions cannot be worked out.")
    key = CellKey(*(worst[0][name] for name in CellKey._fields)) if worst else None
    return Diagnosis(sentences[0], tuple(sentences[1:]), regret, key, kind)


def _worst_cells(cells: _Cells) -> _Cells:
    """Those in which it loses most, for the size of the payoffs."""
    losses = [(cell["loss"] / cell["range"], cell) for cell in cells if pd.notna(cell["loss"])]
    most = max(loss for loss, _ in losses)
    return [cell for loss, cell in losses if loss >= most / TIE]


def _main_cause(row: dict[str, Any], cells: _Cells, regret: str, has_lookahead: bool) -> str:
    """It has the name that the tables and the figures give it."""
    why, cause = _OVER_THE_EPISODE if has_lookahead else _IN_THE_ROUND, row["cause"].replace("-", "_")
    why = why if any(cell["is_repeated"] for cell in cells) else _IN_A_HAND
    portion = shares_of_sources(row)[cause].replace("100%", "all")
    overall = f"over all matchups, {portion}" if len(cells) > 1 else portion
    equal = [
        name for name in SOURCES if row[f"{name}_share"] >= row[f"{cause}_share"] / TIE and name != cause
    ]
    as_much = "".join(f" Just as much {why[name.replace('_', '-')]}." for name in equal)
    return f"Its main cause is {row['cause']}: {overall} of its {regret} {why[row['cause']]}.{as_much}"


def _worst_match(cells: _Cells, tied: _Cells, regret: str, has_lookahead: bool) -> str:
    worst = tied[0]
    seat = f" ({seat_name(worst['seat'])})" if len({cell["seat"] for cell in cells}) > 1 else ""
    relative = "Relative to each game's payoffs, its" if len({cell["range"] for cell in cells}) > 1 else "Its"
    match, loss = f"{worst['game']}{seat} against {worst['opponent']}", f"{worst['loss']:,.2f}"
    match += f" ({worst['levels']})" if worst["levels"] else ""
    if has_lookahead:
        where = f"worst matchup is {match}, where it gives up {loss} points an episode"
    else:
        where = f"{regret} is highest in {match}, at {loss} points an episode"
    ties = "" if len(tied) == 1 else f" {len(tied) - 1:,} other matchups tie with it."
    ties = " One other matchup ties with it." if len(tied) == 2 else ties
    return f"{relative} {where}.{ties}"


def _doubts(row: dict[str, Any], cells: _Cells, has_lookahead: bool, can_compare: bool) -> list[str]:
    scaled = np.nansum(
        [[cell[name] / cell["episodes"] / cell["range"] for name in DOUBTS] for cell in cells], 0
    )
    shares = dict(
        zip(DOUBTS, scaled / np.nansum([cell["loss"] / cell["range"] for cell in cells]), strict=True)
    )
    is_repeated = any(cell["is_repeated"] for cell in cells)
    picture = (
        "what it expects the opponent to do now and next" if is_repeated else "what it believes is hidden"
    )
    words = {
        "picture": picture if has_lookahead else "one",
        "or_tell": f", or {_PLAY_TWICE}" if has_lookahead and can_compare else "",
        "in_any_game": f" In any game, you can also {_PLAY_TWICE}." if can_compare else "",
        "by_prompt": ""
        if pd.isna(row["method"])
        else ". A model is asked for one only in 2×2 games, with the option prompt=2 or 3",
        "unknown": "" if row["cause"] == "unknown" else ", so a part of its regret is unexplained",
    }
    if row["division"] == "recorded" and not is_repeated:
        return ["A log of hands has no beliefs, which are needed to tell most causes."] * bool(
            shares["without_belief"] > 0
        )
    told = [name for name in DOUBTS if shares[name] >= _WORTH_A_SENTENCE]
    if row["cause"] != "short-sightedness":
        told = [name for name in told if name != "myopic_without_reaction"]
    return [_WHAT_WOULD_TELL[name].format(**words) for name in told]
