import shutil
import subprocess
from pathlib import Path

import pytest
from support.common import played
from support.players import obliging

import regret_envs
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


def leaderboard_of(**settings):
    write_tables(regret_envs.run(out="run", report=False, **settings), Path("run"))
    return Path("run/leaderboard.tex").read_text()


def test_the_leaderboard_has_the_diagnosis():
    text = leaderboard_of(games="prisoners-dilemma", opponents="grim", agents=["all-d", "oracle"], episodes=2)
    assert "sources of lookahead regret" in text
    rows = {line.split(" & ")[0]: line.split(r" \\")[0].split(" & ")[-4:] for line in text.splitlines()}
    headings = ("belief", "action", r"short-\\sightedness", "unknown")
    assert rows["agent"] == [rf"\shortstack[r]{{{name}}}" for name in headings]
    assert rows["all-d"] == ["--", "--", r"100\%", r"0\%"]
    assert rows["oracle"] == ["--"] * 4


@pytest.mark.slow
def test_the_leaderboard_of_puzzles_has_the_skills():
    agents = {"model": ChatAgent(lambda messages: "Answer: C"), "best": "bayes-optimal"}
    puzzles = {"pairs": 2, "skills": ["payoffs", "horizon"]}
    text = leaderboard_of(puzzles=puzzles, agents=agents, factors={"reasoning": [False, True]})
    rows = {line.split(" & ")[0]: line.split(r" \\")[0].split(" & ")[2:] for line in text.splitlines()}
    assert rows["best"] == ["1.000", "1.00", "1.00"]
    assert (rows["model"], rows["model (reasoning=true)"]) == (["0.000", "", ""], ["", "0.00", "0.00"])
