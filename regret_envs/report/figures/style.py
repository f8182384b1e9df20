"""What the figures share. They use no global state of Matplotlib, and a label is never read as a formula."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from regret_envs._files import write_atomically
from regret_envs.report.figures.fonts import find_fonts
from regret_envs.report.words import wording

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
    _, colour, dashes = wording.SERIES[name]
    on_top = name == "lookahead_regret"  # its dots stay visible where it equals the regret
    return {
        "color": colour,
        "linestyle": (0, dashes),
        "linewidth": 2 if on_top else 1.4,
        "zorder": 2 + on_top,
    }


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(wording.printable(text), width, max_lines=2, placeholder="…")
