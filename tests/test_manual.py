"""Runs each page's `python` and `sh` blocks in order. A `console` block needs a key, a download or hours."""

import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from support.common import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.slow
@each_page
def test_code_blocks(page, cli, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "manual"}
    for kind, file, code in re.findall(r"^```(\w+) ?([\w.]*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if file:
            Path(file).write_text(code)
        elif kind == "python":
            exec(compile(code, page.name, "exec"), names)
        elif kind == "sh":
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                status, _, errors = cli(*arguments)
                assert (program, status) == ("regret-envs", 0), errors


@each_page
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(
    "module",
    [
        "agents.memory_one_returns",
        "agents.tabulation",
        "certificate.certifying",
        "certificate.definition",
        "envs.parallel_vector",
        "certificate.confidence",
        "games.game",
        "games.strategy",
        "wrappers.certificate",
    ],
)
def test_docstring_examples(module):
    failed, tried = doctest.testmod(import_module(f"regret_envs.{module}"))
    assert (failed, tried > 0) == (0, True)
