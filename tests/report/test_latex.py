import shutil
import subprocess
from pathlib import Path

import pytest
from support.common import played
from support.players import obliging

from regret_envs.agents import ChatAgent
from regret_envs.report.table_files import write_tables

NAME = r"[a_b] & 100% #1 $x^2$ ~{\input{x}} <|> --"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    factors = {"=my_factor": {"*one": {}, NAME: {"story": "A tale."}}}
    write_tables(
        played(folder, agents={NAME: ChatAgent(obliging), "*": "all-c"}, factors=factors, rounds=3), folder
    )
    return sorted(folder.glob("*.tex"))


def test_names_stay_text(tables):
    assert [path.stem for path in tables] == ["behaviour", "by_factor", "by_game", "effects", "leaderboard"]
    escaped = (
        r"{[}a\_b{]} \& 100\% \#1 \$x\textasciicircum{}2\$ \textasciitilde{}\{\textbackslash{}input\{x\}\} "
        r"\textless{}\textbar{}\textgreater{} -{}-"
    )
    assert all(escaped in path.read_text() for path in tables)
    assert ",'=my_factor" in tables[0].with_name("summary.csv").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs LaTeX")
def test_the_tables_compile(tables):
    body = "\n\n".join(path.read_text() for path in tables)
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
    assert Path("paper.pdf").stat().st_size > 1000
