"""Every option of an audit, with every layout and kind of game, shows in the result or is refused."""

import inspect
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from support.logs import audited

import regret_envs
from regret_envs.specs.build import make_game

# For each game, two moves of each seat, and a strategy that the second seat's moves fit.
GAMES = {
    "prisoners-dilemma": (["C", "D"], ["C", "C"], "all-c"),
    "unfair": (["C", "D"], ["C", "C"], "all-c"),
    "chicken,sequential=true": (["C", "D"], ["C", "C"], "all-c"),
    "ultimatum,pie=10,step=5": (["0", "10"], ["accept", "accept"], "threshold,least=0"),
    "trust,endowment=4,step=2,multiplier=2": (["2", "4"], ["2", "4"], "repayer,share=0.5"),
    "volunteer,players=2": (["0", "1"], ["1", "1"], "trigger,share=0"),
}
LAYOUTS = "rounds", "players", "lists", "json"
NOT_ABOUT_THE_ROWS = {"log", "game", "out", "report", "primary"}


def changes(game):
    """For each option, a value that is not what would be assumed."""
    first, second = (side.labels[::-1] for side in make_game(game).kind.facing(0))
    return {
        "columns": {"agent": "arm"},
        "labels": first,
        "opponent_labels": second,
        "strategies": GAMES[game][2],
        "rounds": 1,
        "continuation": 0.5,
        "reference": "softmax,temperature=50",
        "confidence": 0.5,
        "context": "last-two-rounds",
        "where": {"match": 1},
        "costs": True,
        "by": "arm",
        "layout": None,
        "first_seat": {"arm": "x2"},
        "sheet": "one",
        "amounts": "kept",
        "encoding": "utf-16",
        "card_labels": ["K", "Q", "J"],
    }


def write(game, layout):
    own, other, _ = GAMES[game]
    rows = pd.DataFrame(
        {"round": range(60), "agent": "a", "opponent": "b", "action": own * 30, "opponent_action": other * 30}
    )
    rows = pd.concat([rows.assign(match=match, arm=f"x{match}", role=1) for match in (1, 2)])
    if layout == "players":
        second = rows.assign(agent="b", opponent="a", action=rows.opponent_action, role=2)
        rows = pd.concat([rows, second]).drop(columns=["opponent", "opponent_action"])
    if layout == "lists":
        rows = (
            rows.groupby(["match", "arm", "agent", "opponent"]).agg(list).drop(columns="role").reset_index()
        )
    name = "log.json" if layout == "json" else "log.csv"
    Path(name).write_text(rows.to_json(orient="records") if layout == "json" else rows.to_csv(index=False))
    has_seats = layout == "players" and not game.startswith(("prisoners", "volunteer"))
    return name, {"first_seat": {"role": 1}} if has_seats else {}


def test_no_option_is_left_out():
    options = set(inspect.signature(regret_envs.audit).parameters) - NOT_ABOUT_THE_ROWS
    assert set(changes("unfair")) == options


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("game", GAMES)
def test_an_option_changes_the_rows_or_is_refused(game, layout, caplog):
    (name, usual), folders = write(game, layout), count()

    def rows(**options):
        caplog.clear()
        results = audited(None, name=name, game=game, out=f"run{next(folders)}", **usual | options)
        return pd.read_parquet(results.folders[0] / "rounds").to_json(), caplog.messages

    plain, ignored = rows(), []
    for option, value in (changes(game) | {"layout": "rounds" if layout == "players" else "players"}).items():
        try:
            ignored += [option] * (rows(**{option: value}) == plain)
        except ValueError:
            continue
    assert ignored == []


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("unfair", {"rounds": 0}, "rounds must be"),
        ("unfair", {"continuation": 0.9, "rounds": 5}, "needs a known strategy"),
        ("unfair", {"labels": []}, "labels must be 2 distinct names"),
        ("unfair", {"columns": {"match": "arm", "episode": "match"}}, "names of one key"),
        ("unfair", {"amounts": "kept"}, "amounts is for ultimatum"),
        ("ultimatum,pie=10,step=5", {"amounts": "kept,given"}, "only the proposer's move"),
        ("unfair", {"where": "a=1"}, "where is a dict"),
        ("ultimatum,pie=10,step=5", {"amounts": "percent"}, "only in the trust game"),
        ("ultimatum,pie=10,step=5", {"amounts": "kept", "labels": ["0", "5", "10"]}, "give no labels"),
        ("ultimatum,pie=10,step=5", {"labels": "ab", "opponent_labels": "cd"}, "labels must be 3"),
        ("volunteer,players=2", {"first_seat": {"role": 1}}, "for two players"),
        ("volunteer,players=2", {"by": {"x": ["arm", "role"]}}, "no second column"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(game, options, cause):
    with pytest.raises(ValueError, match=cause):
        audited(None, name=write(game, "rounds")[0], game=game, **options)


def test_a_continuation_shortens_the_view_ahead():
    log, options = "action,opponent_action\nC,C\n", {"strategies": "tft", "rounds": 20}
    ahead = [audited(log, continuation=each, **options).rounds.lookahead_regret[0] for each in (1, 0.01)]
    assert ahead == [0, pytest.approx(2, abs=0.05)]


def test_the_command_passes_on_amounts_and_the_encoding(cli):
    Path("log.csv").write_bytes("opponent,action,opponent_action\nJosé,90,no\n".encode("cp1252"))
    command = "audit", "log.csv", "--game", "ultimatum", "--no-report", "--encoding", "windows-1252"
    cli(*command, "--amounts", "kept", "--out", "run")
    assert regret_envs.load("run").rounds.groupby("agent").regret.sum()["José"] == 10
    assert "each NAME once" in cli(*command, "--by", "x=action", "--by", "x=opponent")[2]


def test_an_option_changes_the_rows_of_hands_or_is_refused():
    Path("log.csv").write_text("match,arm,cards,actions\n1,x1,K Q,0 0\n2,x2,J Q,1 1\n")

    def rows(**options):
        results = audited(None, **{"game": "kuhn-poker", "strategies": "random"} | options)
        return pd.read_parquet(results.folders[0] / "rounds").to_json()

    plain, heeded = rows(), set()
    of_hands = {"labels": "10", "strategies": "honest,noise=0.1", "layout": "rounds"}
    for option, value in (changes("unfair") | of_hands).items():
        with suppress(ValueError):
            assert rows(**{option: value}) != plain, option
            heeded.add(option)
    assert heeded == {"columns", "labels", "strategies", "reference", "where", "by", "card_labels"}
