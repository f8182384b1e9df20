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
    left_out = f" The CSV file has {table.more:,} more rows." if table.more else ""
    lines = [
        f"% {table.title}. {table.note}{left_out}",
        r"% Needs \usepackage{booktabs}.",
        r"\begin{tabular}{" + ("l" * table.words).ljust(len(table.headings), "r") + "}",
        r"\toprule",
        _row(list(map(escaped, table.headings))),
        r"\midrule",
        *map(_row, rows),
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
