"""Where the record of each release lies. `record.py` wrote it, and nothing may change it."""

import json
import lzma
import tarfile
from functools import cache
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = (1, 2)
# These columns must exist, but their values may improve: intervals, tests, and sentences that rest on them.
_INFERRED = r"(^|_)(low|high)$|^(p_value|p_holm|no_interval|diagnosis|description)$"
# The first release split and scored the wrong regret, and the second corrected that.
NOT_PINNED = {1: _INFERRED + r"|_share$|^(cause|scored_regret)$", 2: _INFERRED}


def folder_of(release):
    return FIXTURES / f"release-{release}"


@cache
def pinned(release, name):
    return json.loads(lzma.decompress((folder_of(release) / f"{name}.json.xz").read_bytes()))


def unpack(release, name):
    """Puts the archive's files in the current folder."""
    with tarfile.open(folder_of(release) / f"{name}.tar.xz") as archive:
        archive.extractall(filter="data")


def close_to(value, tolerance=1e-9):
    if isinstance(value, list):
        return [close_to(each, tolerance) for each in value]
    if isinstance(value, dict):
        return {key: close_to(each, tolerance) for key, each in value.items()}
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value
