"""`pyproject.toml` lists what goes into the wheel. An editable install would not notice a gap."""

import os
import tomllib
from pathlib import Path

from support.common import ROOT

SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FILES = [
    Path(folder, name).relative_to(ROOT)
    for folder, _, names in os.walk(ROOT / "regret_envs", followlinks=True)
    for name in names
    if Path(folder).name != "__pycache__" and not name.startswith(".")
]


def test_every_package_is_listed_once():
    found = {".".join(path.parent.parts) for path in FILES if path.suffix == ".py"}
    found.remove("regret_envs.benchmarks.speed")  # `make bench` runs it from a clone
    assert sorted(SETUPTOOLS["packages"]) == sorted(found)


def test_every_other_file_is_package_data():
    def is_shipped(path):
        in_a_package = ".".join(path.parent.parts) in SETUPTOOLS["packages"]
        return in_a_package and any(map(path.match, SETUPTOOLS["package-data"]["*"]))

    others = [path for path in FILES if path.suffix != ".py"]
    assert others
    assert [path for path in others if not is_shipped(path)] == []
