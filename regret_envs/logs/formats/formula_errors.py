"""Finding the cells of an .xlsx sheet whose formula gave no value."""

import re
import zipfile
from collections import defaultdict
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

# Each matches within a cell's opening tag, or just after it.
_ERROR = re.compile(rb' t="e"')
_NO_RESULT = re.compile(rb"<f[ >][^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>")
_ADDRESS = re.compile(rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"')


def failed_cells(path: Path, sheet: str) -> dict[int, list[int]] | None:
    """For each column, from 0, their rows, from 1. None for another kind of workbook."""
    try:
        with zipfile.ZipFile(path) as packed:
            xml = packed.read(_part_of(packed, sheet))
    except (zipfile.BadZipFile, LookupError, ElementTree.ParseError):
        return None
    rows = defaultdict(set)
    for found in chain(_ERROR.finditer(xml), _NO_RESULT.finditer(xml)):
        start = xml.rfind(b"<", 0, found.start())
        tag = xml[start : xml.find(b">", start)]
        # A formula whose result is text may give the empty text.
        if (address := _ADDRESS.match(tag)) and b' t="str"' not in tag:
            column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(address[1])))
            rows[column - 1].add(int(address[2]))
    return {column: sorted(each) for column, each in rows.items()}


def _part_of(packed: zipfile.ZipFile, sheet: str) -> str:
    book, links = (
        ElementTree.fromstring(packed.read(name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    ids = {
        each.get("name"): value
        for each in book.iterfind(".//{*}sheet")
        for key, value in each.items()
        if key.endswith("}id")
    }
    target = {each.get("Id"): each.attrib["Target"] for each in links}[ids[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
