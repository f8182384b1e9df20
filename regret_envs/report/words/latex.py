"""A table as LaTeX, to `\\input` into a paper that loads booktabs. Every name stays text."""

import re

from regret_envs.report.words.columns import ReportTable

_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # After a row's end, a bracket or a star would be read as an argument.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
}


def as_latex(table: ReportTable) -> str:
    rows = [[*map(escaped, row[: table.words]), *map(_number, row[table.words :])] for row in table.rows]
    return _tabular(table, [_row(list(map(escaped, table.headings)))], list(map(_row, rows)))


def as_compact_latex(table: ReportTable, group: str = "", in_the_group: int = 0) -> str:
    """Narrow enough for a page: each interval stands below its mean. `group` heads the last columns."""
    divisions = [""] * len(table.rows)
    if "division" in table.headings[: table.words]:  # as a heading above its rows, it takes no width
        at = table.headings.index("division")
        headings, *rows = ([*row[:at], *row[at + 1 :]] for row in (table.headings, *table.rows))
        divisions = [row[at] for row in table.rows]
        table = table._replace(headings=headings, rows=rows, words=table.words - 1)
    first, last = len(table.headings) - in_the_group + 1, len(table.headings)
    head = [
        _row([*[""] * (first - 1), rf"\multicolumn{{{in_the_group}}}{{c}}{{{escaped(group)}}}"]),
        rf"\cmidrule(l){{{first}-{last}}}",
    ]
    stacked = [
        r"\shortstack[r]{" + r"\\".join(escaped(each).replace("short-", "short- ").split()) + "}"
        for each in table.headings
    ]
    headings = [*map(escaped, table.headings[: table.words]), *stacked[table.words :]]
    body = []
    for row, division, previous in zip(table.rows, divisions, ["", *divisions], strict=False):
        if division != previous:
            body.append(_row([rf"\multicolumn{{{last}}}{{l}}{{\emph{{{escaped(division)}}}}}"]))
        parts = [re.split(r" (?=[±(])", cell, maxsplit=1) for cell in row[table.words :]]
        body.append(_row([*map(escaped, row[: table.words]), *(_number(part[0]) for part in parts)]))
        margins = [rf"{{\scriptsize {_number(part[1])}}}" if part[1:] else "" for part in parts]
        if any(margins):
            body[-1] += "[-0.5ex]"
            body.append(_row([*[""] * table.words, *margins]) + "[0.3ex]")
    tabular = _tabular(table, [*head * bool(group), _row(headings)], body)
    return "\\begingroup\\setlength{\\tabcolsep}{3pt}%\n" + tabular.rstrip() + "\\endgroup\n"


def _tabular(table: ReportTable, head: list[str], body: list[str]) -> str:
    left_out = f" The CSV file has {table.more:,} more rows." if table.more else ""
    lines = [
        f"% {table.title}. {table.note}{left_out}",
        r"% Needs \usepackage{booktabs}.",
        r"\begin{tabular}{" + ("l" * table.words).ljust(len(table.headings), "r") + "}",
        r"\toprule",
        *head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is. Doubled hyphens and commas would become ligatures."""
    return re.sub(r"([-,])(?=\1)", r"\1{}", text.translate(str.maketrans(_SIGNS))).replace("–", "--")


def _number(text: str) -> str:
    return re.sub(r"-(?=\d)", "$-$", escaped(text))


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
