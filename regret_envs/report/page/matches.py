"""The matches that the page can show.

A match is what the page calls a matchup, and the rest of the source a cell.
"""

from typing import Any, NamedTuple
from urllib.parse import urlencode

import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER, CellKey
from regret_envs.analysis.measures.kept_episodes import CHARTED_CELLS
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, scored_regret
from regret_envs.report.words import wording


class ShownMatch(NamedTuple):
    """`row` is the summary's. `kind` is the term for its scored regret, which is in `column`."""

    number: int  # in the table of cells
    place: int  # in the experiment
    key: CellKey
    row: dict[str, Any]
    name: str
    family: str
    kind: str | None
    column: str

    @property
    def link(self) -> str:
        key = self.key
        return "#" + urlencode(
            {"game": key.game, "seat": key.seat, "opponent": key.opponent, "agent": self.name, "at": "match"}
        )


class ShownMatches:
    """`shown` are in the order of the leaderboard. `count` includes those that the page has no room for."""

    def __init__(self, results: Results) -> None:
        cells, conditions = analysis_of(results).cells, results.summary.drop_duplicates("told")
        is_shown = ((cells["episodes"] > 0) & (cells.index < CHARTED_CELLS)).to_numpy()
        self.count, self.shown = int((cells["episodes"] > 0).sum()), list[ShownMatch]()
        rows = results.summary[is_shown].to_dict("records")
        for number, family, row in zip(cells.index[is_shown], cells["family"][is_shown], rows, strict=True):
            key, (kind, column) = CellKey(*(row[name] for name in CellKey._fields)), _scored(row)
            row["scored_regret"] = row[column]
            self.shown.append(
                ShownMatch(
                    number,
                    len(self.shown),
                    key,
                    row,
                    wording.player_at_levels(row, conditions),
                    family,
                    kind,
                    column,
                )
            )
        seats = dict.fromkeys((match.key.game, match.key.seat) for match in self.shown)
        self._in_later_seats = {game for game, seat in seats if seat}
        self._anchors = {seat: f"game-{place}" for place, seat in enumerate(seats)}
        ranks = {
            player: rank
            for rank, player in enumerate(results.leaderboard[PLAYER].itertuples(index=False, name=None))
        }
        self.shown.sort(key=lambda match: ranks[match.key.player])
        self._links = {match.key: match.link for match in self.shown}

    def link(self, key: CellKey) -> str | None:
        return self._links.get(key)

    def title(self, game: str, seat: int) -> str:
        """It names even the first seat, where the game was played from another too."""
        return wording.seated(game, seat, game in self._in_later_seats)

    def anchor(self, game: str, seat: int) -> str:
        """The id of the part of the page that describes this seat."""
        return self._anchors[game, seat]


def _scored(row: dict[str, Any]) -> tuple[str | None, str]:
    is_told, has_lookahead = (pd.notna(row[kind.column]) for kind in (AVOIDABLE, LOOKAHEAD))
    kind = scored_regret(is_told=is_told, has_lookahead=has_lookahead)
    term = wording.regret_term(kind, row["hindsight"] == 1)
    return term if pd.notna(row[kind.column]) else None, kind.column
