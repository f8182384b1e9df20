"""The coloured tables that show where each agent loses. Each holds one kind of number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.certificate.scored import REGRET_KINDS
from regret_envs.report.page.matches import ShownMatch, ShownMatches
from regret_envs.report.words import rounding, wording

_MOST_ROWS, _MOST_COLUMNS = 60, 40
_KINDS = (*(kind.words for kind in reversed(REGRET_KINDS)), wording.IN_HINDSIGHT)


class ShadedEntry(NamedTuple):
    text: rounding.Estimate
    about: str
    shade: float  # from 0 to 1
    link: str


class ShadedTable(NamedTuple):
    """`kind` is the term for its numbers. `is_cut` says that rows or columns were left out."""

    title: str
    kind: str
    columns: list[str]
    rows: list[tuple[str, list[ShadedEntry | None]]]
    is_cut: bool


def by_game(results: Results, board: pd.DataFrame, measure: str) -> ShadedTable | None:
    """Each agent's score in each game, where there are several games."""
    rows = results.by_game.dropna(subset="score").to_dict("records")
    games = list(dict.fromkeys(row["game"] for row in rows))
    if measure != "score" or not 1 < len(games) <= _MOST_COLUMNS:
        return None
    places = {name: place for place, name in enumerate(dict.fromkeys(analysis_of(results).cells["family"]))}
    found = {(*(row[name] for name in PLAYER), row["game"]): row for row in rows}

    def entry(player: dict[str, Any], game: str) -> ShadedEntry | None:
        if (row := found.get((*(player[name] for name in PLAYER), game))) is None:
            return None
        value, margin = rounding.entry(row, "score")
        return ShadedEntry(
            rounding.estimate(row, "score", [value]),
            f"score {value} {margin}",
            min(max(1 - row["score"], 0), 1),
            f"#at=family-{places[game]}",
        )

    scored = board[board["score"].notna()].to_dict("records")
    entries = [(wording.player(row, board), [entry(row, game) for game in games]) for row in scored]
    return ShadedTable("Score in each game", "score", games, entries, False)


def families(results: Results, matches: ShownMatches) -> list[tuple[int, str, list[ShadedTable]]]:
    """For each game, with its relabellings: its number, its name and its tables."""
    largest = defaultdict[str, float](float)
    by_family: dict[str, dict[tuple[str, int], list[ShownMatch]]] = {
        name: {} for name in analysis_of(results).cells["family"]
    }
    for match in matches.shown:
        by_family[match.family].setdefault((match.key.game, match.key.seat), []).append(match)
        if match.kind:
            largest[match.kind] = max(largest[match.kind], match.row["scored_regret"] / match.row["range"])
    with_returns = analysis_of(results).manifest.settings.kind == "tournament"
    return [
        (
            place,
            family,
            [
                grid
                for own in sorted(tables.values(), key=_order)
                for grid in _grids(
                    own, matches.title(own[0].key.game, own[0].key.seat), with_returns, largest
                )
            ],
        )
        for place, (family, tables) in enumerate(by_family.items())
        if tables
    ]


def _order(matches: Sequence[ShownMatch]) -> tuple[int, int]:
    return matches[0].key.seat, min(match.place for match in matches)


def _grids(
    matches: Sequence[ShownMatch], where: str, with_returns: bool, largest: dict[str, float]
) -> Iterator[ShadedTable]:
    """Of one seat of one payoff table."""
    if with_returns or not any(match.kind for match in matches):
        low, high = (end(match.row["return"] for match in matches) for end in (min, max))
        entries = [
            (match, _entry(match, "return", (match.row["return"] - low) / ((high - low) or 1)))
            for match in matches
        ]
        yield _grid(f"{where}: points earned in an episode", "return", entries)
    for kind in _KINDS:
        if own := [match for match in matches if match.kind == kind]:
            shades = [match.row["scored_regret"] / match.row["range"] / (largest[kind] or 1) for match in own]
            entries = [
                (match, _entry(match, match.column, shade)) for match, shade in zip(own, shades, strict=True)
            ]
            yield _grid(f"{where}: {kind} in an episode", kind, entries)


def _entry(match: ShownMatch, column: str, shade: float) -> ShadedEntry:
    value, margin = rounding.mean_and_margin(match.row, column)
    return ShadedEntry(
        rounding.estimate(match.row, column, [value]),
        f"{match.name} against {wording.printable(match.key.opponent)}: {value} {margin}",
        shade,
        match.link,
    )


def _grid(title: str, kind: str, entries: Sequence[tuple[ShownMatch, ShadedEntry]]) -> ShadedTable:
    found = {(match.name, match.key.opponent): entry for match, entry in entries}
    names, opponents = (list(dict.fromkeys(each)) for each in zip(*found, strict=True))
    places = {match.key.opponent: match.place for match, _ in reversed(entries)}
    opponents.sort(key=places.__getitem__)
    if set(opponents) <= set(names):  # players that meet each other stand in one order
        opponents.sort(key=names.index)
    columns = opponents[:_MOST_COLUMNS]
    rows = [(name, [found.get((name, opponent)) for opponent in columns]) for name in names]
    kept = [row for row in rows if any(row[1])][:_MOST_ROWS]
    return ShadedTable(
        title,
        kind,
        list(map(wording.printable, columns)),
        kept,
        len(kept) < len(names) or columns != opponents,
    )
