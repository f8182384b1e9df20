"""Fitting a table to the terminal, so that no name and no interval is broken."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.table import Table

_GAP, _LONGEST_WORD = 2, 30  # a longer word is folded


def fitted(headings: Sequence[str], rows: list[list[str]], words: int, width: int) -> Iterator[Table]:
    """The first `words` columns hold words, and the rest numbers.

    In a table that is too wide, each interval goes under its number. Numbers that still do not fit go on in
    another table, which repeats the words that tell its rows apart.
    """
    columns = [[row[place] for row in rows] for place in range(len(headings))]
    whole = [max(map(cell_len, "\n".join(column).split("\n"))) for column in columns]
    least = [
        max(_longest_word([heading, *column]), whole[place] if place >= words else 0)
        for place, (heading, column) in enumerate(zip(headings, columns, strict=True))
    ]

    def room(places: list[int]) -> int:
        return width - sum(least[place] for place in places) - _GAP * (len(places) - 1)

    stacked = [[*row[:words], *(cell.replace(" (", "\n(") for cell in row[words:])] for row in rows]
    if room(list(range(len(headings)))) < 0 and stacked != rows:
        yield from fitted(headings, stacked, words, width)
        return

    keys = next((n for n in range(1, words) if len({tuple(row[:n]) for row in rows}) == len(rows)), words)
    parts = [list(range(words))]
    for place in range(words, len(headings)):
        if room([*parts[-1], place]) < 0 and parts[-1][-1] >= keys:
            parts.append(list(range(keys)))
        parts[-1].append(place)

    for places in parts:
        widths, spare = {place: least[place] for place in places}, room(places)
        for wanted in (whole, list(map(cell_len, headings))):  # the cells get the spare room first
            for place in sorted(places, key=wanted.__getitem__):
                more = max(0, min(wanted[place] - widths[place], spare))
                widths[place], spare = widths[place] + more, spare - more
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
        for place in places:
            table.add_column(
                headings[place],
                justify="left" if place < words else "right",
                overflow="fold",
                max_width=widths[place],
            )
        for row in rows:
            table.add_row(*(row[place] for place in places))
        yield table


def _longest_word(texts: Sequence[str]) -> int:
    return min(_LONGEST_WORD, max((cell_len(word) for text in texts for word in text.split()), default=1))
