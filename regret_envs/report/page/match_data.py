"""The data from which the page's scripts show the matches, held to a size."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER, CellKey
from regret_envs.analysis.measures.kept_episodes import KeptEpisode
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.games.known_words import seat_words
from regret_envs.report.page.episodes import ROUND_FIELDS, costly_rounds, episode_data, recorded_data
from regret_envs.report.page.matches import ShownMatch, ShownMatches
from regret_envs.report.page.room import PageRoom, size
from regret_envs.report.words import glossary, legend, rounding, wording

_COSTLIEST = 12
_SERIES = {name: text for name, (text, _, _) in legend.SERIES.items()}
_COOPERATION = "cooperation", "expected_cooperation"
_SERIES |= {name: wording.measure_name(name) for name in ("avoidable_regret", *_COOPERATION)}


class MatchData:
    """Fills the room: with each match's facts, and then with episodes and curves while they fit."""

    def __init__(self, results: Results, matches: ShownMatches, room: PageRoom) -> None:
        self._results, self._analysis = results, analysis_of(results)
        self._matches, self._room = matches, room
        self._conditions = results.summary.drop_duplicates("told")

    def of(self, players: Sequence[tuple[str, str, str]]) -> dict[str, Any]:
        """`players` are those that get a list of their costliest rounds."""
        shown, results = self._matches.shown, self._results
        assert self._analysis.kept_episodes
        data = {
            "series": _SERIES,
            "cooperation": wording.measures_shown(results, _COOPERATION),
            "roundFields": ROUND_FIELDS,
            "definitions": glossary.DEFINITIONS,
            "boundIsValid": bool(results.summary["bound_valid"].all()),
            "span": self._analysis.sums.by_round.span,
            "seats": {
                self._matches.anchor(game, seat): {
                    "game": game,
                    "seat": seat,
                    "title": self._matches.title(game, seat),
                    "hasOneStep": seat_words(self._analysis.source.games[game], seat).has_one_step_regret,
                }
                for game, seat in dict.fromkeys((match.key.game, match.key.seat) for match in shown)
            },
            "matches": (matches := [self._facts(match) for match in shown]),
            "calibration": dict(self._calibration(players)),
        }
        self._room.left -= size(data) + 200 * _COSTLIEST * len(players)
        kept = [self._analysis.kept_episodes.of(match.number) for match in shown]
        for facts, own in zip(matches, kept, strict=True):
            if facts.setdefault("hasRows", bool(own)):
                self._add_episode(facts["episodes"], own[0])
        for facts, curves in zip(matches, self._curves(), strict=True):
            facts |= self._room.take(curves.copy) or {}
        costliest = {player: self._costliest(player, matches, kept) for player in players}
        # The prompts behind the costliest rounds come first. Then each match gets one more episode in turn.
        listed = [each[:2] for rank in zip_longest(*costliest.values()) for each in rank if each]
        others = [
            (place, number)
            for number in range(max(map(len, kept), default=0))
            for place, own in enumerate(kept)
            if number < len(own)
        ]
        for place, number in dict.fromkeys(listed + others):
            if number == len(episodes := matches[place]["episodes"]):
                self._add_episode(episodes, kept[place][number])
            if number < len(episodes):
                self._add_text(episodes[number], kept[place][number])
        return data | {
            "costliest": {json.dumps(player): rounds for player, rounds in costliest.items()},
            "lines": self._room.lines,
        }

    def _facts(self, match: ShownMatch) -> dict[str, Any]:
        row, key = match.row, match.key
        names = {"return": "return"} | ({match.column: match.kind} if match.kind else {})
        names |= {
            name: wording.measure_name(name)
            for name in wording.measures_shown(self._results, (*_COOPERATION, "brier"))
        }
        facts = {
            text: " ".join(rounding.mean_and_margin(row, name)).strip()
            for name, text in names.items()
            if pd.notna(row[name])
        }
        if pd.notna(row["cause"]) and row["scored_regret"] >= 0.005:
            facts["main cause"] = row["cause"]
        bound = " ".join(rounding.mean_and_margin(row, "confidence_bound")).strip()
        void = ", but the opponent set off the drift alarm, so it does not hold" if row["drift_alarm"] else ""
        return {
            "agent": match.name,
            "player": json.dumps(key.player),
            "playerName": wording.player(row, self._conditions),
            "seat": self._matches.anchor(key.game, key.seat),
            "opponent": key.opponent,
            "kind": match.kind,
            "column": match.column,
            "played": row["episodes"],
            "facts": facts,
            "confidence": f"{bound}, with the context “{row['confidence_context']}”{void}"
            if pd.notna(row["confidence_bound"])
            else "",
            "episodes": [],
        }

    def _curves(self) -> Iterator[dict[str, Any]]:
        table = self._results.by_round
        if table.empty:
            yield from ({} for _ in self._matches.shown)
            return
        places = table.groupby(list(CellKey._fields)).indices
        series = {name: table[name].to_numpy() for name in table if name not in CellKey._fields}
        for match in self._matches.shown:
            own = places.get(match.key, [])
            names = [*_SERIES, f"{match.column}_low", f"{match.column}_high"]
            curves = {
                name: _short(series[name][own]) for name in names if not np.isnan(series[name][own]).all()
            }
            yield {"rounds": (series["round"][own] + 1).tolist(), "curves": curves}

    def _add_episode(self, episodes: list[dict[str, Any]], kept: KeptEpisode) -> None:
        if made := self._room.take(partial(episode_data, kept, self._room)):
            episodes.append(made)

    def _add_text(self, episode: dict[str, Any], kept: KeptEpisode) -> None:
        if episode.get("lacksText") and (
            made := self._room.take(partial(recorded_data, kept.rounds, self._room))
        ):
            episode |= {"records": made, "lacksText": False}

    def _costliest(
        self, player: tuple[str, str, str], matches: list[dict[str, Any]], kept: list[list[KeptEpisode]]
    ) -> list[tuple[int, int, int]]:
        """Each is a match, an episode and a row. Games take turns, and so do the matches within a game."""
        by_family = defaultdict(list)
        for place, match in enumerate(self._matches.shown):
            if match.key.player == player and matches[place]["episodes"]:
                for turn, (cost, row) in enumerate(costly_rounds(kept[place][0].rounds)):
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


def _varied(rounds: list[tuple[int, float, ShownMatch, int, int]]) -> list[tuple[float, int, int]]:
    """The costliest first, but an opponent comes again only after all the others have come."""
    times, ordered = defaultdict[str, int](int), []
    for _, cost, match, place, row in sorted(rounds, key=lambda each: each[:2]):
        ordered.append((times[match.key.opponent], cost, place, row))
        times[match.key.opponent] += 1
    return [each[1:] for each in sorted(ordered)]


def _short(values: Any) -> list[float | None]:
    return [float(f"{each:.3g}") if each == each else None for each in values.tolist()]
