"""Fonts for labels in scripts that Matplotlib's own font lacks."""

import warnings
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def find_fonts(figure: Figure) -> set[str]:
    """Give each text the installed fonts that it needs. Returns the characters that none has."""
    usual, missing = font_manager.findfont(font_manager.FontProperties()), set()
    for text in figure.findobj(Text):
        lacking = [each for each in text.get_text() if not each.isascii() and not _has(usual, each)]
        if lacking:
            families = {character: _family_with(character) for character in lacking}
            missing |= {character for character, family in families.items() if family is None}
            text.set_fontfamily([*text.get_fontfamily(), *sorted(set(filter(None, families.values())))])
    return missing


def warn_of(missing: set[str]) -> None:
    if missing:
        warnings.warn(
            f"no installed font has the characters {''.join(sorted(missing))[:20]}, so the figures show "
            "boxes: install one that does, such as Noto Sans, and delete Matplotlib's cache of fonts",
            stacklevel=2,
        )


@cache
def _family_with(character: str) -> str | None:
    # Matplotlib's "Last Resort" font has a box for every character.
    fonts = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    return next((font.name for font in fonts if font.style == "normal" and _has(font.fname, character)), None)


def _has(path: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # a font that has gone since it was listed, or one of bitmaps
        return False
