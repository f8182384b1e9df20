"""What the figures share. They use no global state of Matplotlib, and a label is never read as a formula."""

import io
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from regret_envs._files import write_atomically
from regret_envs.report.figures.fonts import find_fonts
from regret_envs.report.words import legend, wording

styled = matplotlib.rc_context(
    {
        "text.parse_math": False,
        "text.usetex": False,
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#E5E5E5",
        "legend.frameon": False,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    }
)


@styled
def save(figure: Figure, stem: Path) -> set[str]:
    """Write `stem` as PNG and as PDF. Returns the characters that no installed font has."""
    missing = find_fonts(figure)
    for kind in ("png", "pdf"):
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format=kind, dpi=150)
        write_atomically(stem.with_name(f"{stem.name}.{kind}"), buffer.getvalue())
    return missing


def pen(name: str) -> dict[str, Any]:
    _, colour, dashes = legend.SERIES[name]
    on_top = name == "lookahead_regret"  # its dots stay visible where it equals the regret
    return {
        "color": colour,
        "linestyle": (0, dashes),
        "linewidth": 2 if on_top else 1.4,
        "zorder": 2 + on_top,
    }


def wrapped(text: str, inches: float, size: float = 9) -> str:
    """All of the text, in lines that fit that width at a font of that size."""
    text, font = wording.printable(text), FontProperties(size=size)

    def fits(line: str) -> bool:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            measured = text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        wide = sum(unicodedata.east_asian_width(each) in "WF" for each in line)  # another font draws these
        return bool(measured + 0.45 * size * wide <= 0.9 * 72 * inches)  # hinting widens a line

    letters = int(160 * inches / size)
    while letters > 1 and not all(map(fits, textwrap.wrap(text, letters))):
        letters = int(0.9 * letters)
    return textwrap.fill(text, letters)


def most_lines(texts: Iterable[str]) -> int:
    return 1 + max((text.count("\n") for text in texts), default=0)
