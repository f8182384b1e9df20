"""The matches that the page can show, and the data from which its scripts show them, held to a size.

To the page's reader a match is what the source calls a cell: one agent against one opponent, in one seat.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER, CellKey
from regret_envs.analysis.measures.kept_episodes import CHARTED_CELLS, KeptEpisode
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.page.episodes import Texts, costly_rounds, episode
from regret_envs.report.words import glossary, wording

_COSTLIEST = 12
_SERIES = {name: text for name, (text, _, _) in wording.SERIES.items()}
_SERIES |= {"avoidable_regret": "avoidable regret", "cooperation": "cooperation"}
_FACTS = {"cooperation": "cooperation", "brier": "Brier score"}


class Match(NamedTuple):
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


class Matches:
    """`shown` are in the order of the leaderboard. `count` includes those that the page has no room for."""

    def __init__(self, results: Results) -> None:
        cells, conditions = analysis_of(results).cells, results.summary.drop_duplicates("told")
        is_shown = ((cells["episodes"] > 0) & (cells.index < CHARTED_CELLS)).to_numpy()
        self.count, self.shown = int((cells["episodes"] > 0).sum()), list[Match]()
        rows = results.summary[is_shown].to_dict("records")
        for number, family, row in zip(cells.index[is_shown], cells["family"][is_shown], rows, strict=True):
            key, (kind, column) = CellKey(*(row[name] for name in CellKey._fields)), _scored(row)
            row["scored_regret"] = row[column]
            self.shown.append(
                Match(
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
        self._anchors = {seat: f"game-{place}" for place, seat in enumerate(seats)}
        ranks = {
            player: rank
            for rank, player in enumerate(results.leaderboard[PLAYER].itertuples(index=False, name=None))
        }
        self.shown.sort(key=lambda match: ranks[match.key.player])
        self._links = {match.key: match.link for match in self.shown}

    def link(self, key: CellKey) -> str | None:
        return self._links.get(key)

    def anchor(self, game: str, seat: int) -> str:
        """The id of the part of the page that describes this seat."""
        return self._anchors[game, seat]


def _scored(row: dict[str, Any]) -> tuple[str | None, str]:
    for column in ("avoidable_regret", "lookahead_regret"):
        if pd.notna(row[column]):
            return column.replace("_", " "), column
    if pd.isna(row["regret"]):
        return None, "regret"
    return "regret in hindsight" if row["hindsight"] > 0 else "one-step regret", "regret"


class MatchData:
    """Fills `room` bytes: with each match's facts, and then with episodes and curves while they fit."""

    def __init__(self, results: Results, matches: Matches, room: int) -> None:
        self._results, self._matches, self._room, self._texts = results, matches, room, Texts()

    def of(self, players: Sequence[tuple[str, str, str]]) -> dict[str, Any]:
        """`players` are those that get a list of their costliest rounds."""
        shown, results = self._matches.shown, self._results
        assert analysis_of(results).kept_episodes
        data = {
            "series": _SERIES,
            "definitions": glossary.DEFINITIONS,
            "boundIsValid": bool(results.summary["bound_valid"].all()),
            "span": analysis_of(results).sums.span,
            "seats": {
                self._matches.anchor(game, seat): self._seat(game, seat)
                for game, seat in dict.fromkeys((match.key.game, match.key.seat) for match in shown)
            },
            "matches": (matches := [self._facts(match) for match in shown]),
            "calibration": dict(self._calibration(players)),
        }
        self._room -= _size(data) + 200 * _COSTLIEST * len(players)
        samples = [analysis_of(results).kept_episodes.of(match.number) for match in shown]
        for place, own in enumerate(samples):
            self._add_episode(matches[place], own[0], with_text=False)
        for facts, curves in zip(matches, self._curves(), strict=True):
            facts |= curves if self._fits(curves) else {}
        costliest = {player: self._costliest(player, matches, samples) for player in players}
        # The prompts behind the costliest rounds come first. Then each match gets one more episode in turn.
        listed = [each[:2] for rank in zip_longest(*costliest.values()) for each in rank if each]
        others = [
            (place, number)
            for number in range(max(map(len, samples), default=0))
            for place, own in enumerate(samples)
            if number < len(own)
        ]
        for place, number in dict.fromkeys(listed + others):
            if number <= len(matches[place]["episodes"]):
                self._add_episode(matches[place], samples[place][number], True, number)
        return data | {
            "costliest": {json.dumps(player): rounds for player, rounds in costliest.items()},
            "lines": self._texts.lines,
        }

    def _fits(self, value: Any, more: int = 0) -> bool:
        if (size := _size(value) + more) > self._room:
            return False
        self._room -= size
        return True

    def _seat(self, game: str, seat: int) -> dict[str, Any]:
        side = analysis_of(self._results).source.games[game].side(seat)
        blank = np.zeros(side.belief_shape).ravel().tolist()
        return {
            "game": game,
            "seat": seat,
            "labels": side.labels,
            "otherLabels": side.other_labels,
            "isGroup": side.role == "member",
            "isCurve": side.belief_is_a_curve,
            "beliefs": [[subject, labels] for subject, labels, _ in side.for_display(blank)]
            if side.predicts
            else [],
        }

    def _facts(self, match: Match) -> dict[str, Any]:
        row, key = match.row, match.key
        names = {"return": "return"} | ({match.column: match.kind} if match.kind else {}) | _FACTS
        facts = {
            text: " ".join(wording.mean_and_margin(row, name)).strip()
            for name, text in names.items()
            if pd.notna(row[name])
        }
        bound = " ".join(wording.mean_and_margin(row, "confidence_bound")).strip()
        void = ", but the opponent set off the drift alarm, so it does not hold" if row["drift_alarm"] else ""
        return {
            "agent": match.name,
            "player": json.dumps(key.player),
            "seat": self._matches.anchor(key.game, key.seat),
            "opponent": key.opponent,
            "kind": match.kind,
            "column": match.column,
            "played": row["episodes"],
            "facts": facts,
            "confidence": f"{bound}, with the context “{row['confidence_context']}”{void}",
            "episodes": [],
        }

    def _curves(self) -> Iterator[dict[str, Any]]:
        table = self._results.by_round
        places = table.groupby(list(CellKey._fields)).indices
        series = {name: table[name].to_numpy() for name in table if name not in CellKey._fields}
        for match in self._matches.shown:
            own = places.get(match.key, [])
            names = [*_SERIES, f"{match.column}_low", f"{match.column}_high"]
            curves = {
                name: _short(series[name][own]) for name in names if not np.isnan(series[name][own]).all()
            }
            yield {"rounds": (series["round"][own] + 1).tolist(), "curves": curves}

    def _add_episode(
        self, facts: dict[str, Any], sample: KeptEpisode, with_text: bool, number: int = 0
    ) -> None:
        """Put it in place `number`, where it may already stand without its text."""
        episodes = facts["episodes"]
        is_there = number < len(episodes)
        if self._room < 1_000 or (is_there and not episodes[number]["lacksText"]):
            return
        known = len(self._texts.lines)
        made = episode(sample, self._texts if with_text else None)
        freed = _size(episodes[number]) if is_there else 0
        if self._fits(made, _size(self._texts.lines[known:]) - freed):
            episodes[number : number + 1] = [made]
        else:
            self._texts.forget_after(known)

    def _costliest(
        self, player: tuple[str, str, str], matches: list[dict[str, Any]], samples: list[list[KeptEpisode]]
    ) -> list[tuple[int, int, int]]:
        """Each is a match, an episode and a row. Games take turns, and so do the matches within a game."""
        by_family = defaultdict(list)
        for place, match in enumerate(self._matches.shown):
            if match.key.player == player and matches[place]["episodes"]:
                for turn, (cost, row) in enumerate(costly_rounds(samples[place][0])):
                    by_family[match.family].append((turn, -cost / match.row["range"], match, place, row))
        queues = sorted((_varied(own) for own in by_family.values()), key=lambda queue: queue[0][0])
        in_turn = [each for turn in zip_longest(*queues) for each in turn if each]
        # Costs of different kinds are not ordered against each other.
        chosen = sorted(in_turn[: max(_COSTLIEST, min(len(queues), 30))])
        chosen.sort(key=lambda each: self._matches.shown[each[1]].kind or "")
        return [(place, 0, row) for _, place, row in chosen]

    def _calibration(self, players: Sequence[tuple[str, str, str]]) -> Iterator[tuple[str, Any]]:
        for player, bins in pd.DataFrame({"told": "nothing", **self._results.calibration}).groupby(PLAYER):
            if player in players:
                yield (
                    json.dumps(player),
                    bins[["forecasts", "forecast", "frequency"]].round(3).to_numpy().tolist(),
                )


def _varied(rounds: list[tuple[int, float, Match, int, int]]) -> list[tuple[float, int, int]]:
    """The costliest first, but an opponent comes again only after all the others have come."""
    times, ordered = defaultdict[str, int](int), []
    for _, cost, match, place, row in sorted(rounds, key=lambda each: each[:2]):
        ordered.append((times[match.key.opponent], cost, place, row))
        times[match.key.opponent] += 1
    return [each[1:] for each in sorted(ordered)]


def _size(value: Any) -> int:
    text = json.dumps(value, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&'"))  # in the page each of these is an escape


def _short(values: Any) -> list[float | None]:
    return [float(f"{each:.3g}") if each == each else None for each in values.tolist()]
