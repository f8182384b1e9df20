import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.common import played

import regret_envs

LOG = """round,player1,player2,answer1,answer2,points1,why
1,ann,bot,J,J,8,
2,ann,bot,F,J,10,"it looked
safe"
3,ann,bot,J,F,0,
1,ann,bot,F,J,10,
2,ann,bot,F,F,5,
1,bob,ann,J,F,0,
"""
GAME = 'matrix,payoffs="8,0;10,5"'
COLUMNS = {"action": "answer1", "opponent_action": "answer2", "agent": "player1", "opponent": "player2"}
TABLE = pd.read_csv(io.StringIO(LOG))


def audited(text=LOG, name="log.csv", game=GAME, **options):
    if text is not None:
        Path(name).write_bytes(text.encode())
    usual = {"columns": COLUMNS | {"reward": "points1"}, "labels": ["J", "F"]} if game == GAME else {}
    return regret_envs.audit(name, game, **{"out": "run", "report": False} | usual | options)


def essentials(results):
    rows = results.rounds.sort_values(["seat", "episode", "round"])
    return list(zip(rows.agent.str.lower(), rows.episode, rows["round"], rows.regret, strict=True))


EXPECTED = [
    *[
        ("ann", 0, 0, 2),
        ("ann", 0, 1, 0),
        ("ann", 0, 2, 5),
        ("ann", 1, 0, 0),
        ("ann", 1, 1, 0),
        ("bob", 2, 0, 5),
    ],
    *[
        ("bot", 0, 0, 2),
        ("bot", 0, 1, 5),
        ("bot", 0, 2, 0),
        ("bot", 1, 0, 5),
        ("bot", 1, 1, 0),
        ("ann", 2, 0, 0),
    ],
]


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        TABLE.to_csv(sep=";", index=False),
        TABLE.to_csv(sep="\t"),
        "\ufeff" + LOG.replace("\n", "\r\n"),
        'The "big" study, 2026\n\n' + LOG.replace("\n1,bob", "\n\n,,,,,,\n1,bob") + "\n\n",
        LOG.upper(),
        LOG.replace("2,ann", "2,\uff41nn"),
        LOG.replace("2,ann,bot,F,F", "2,Ann ,BOT,f , F").replace("answer1", " Answer1 "),
        TABLE.astype({"round": float, "points1": float}).to_csv(sep=";", decimal=","),
    ],
)
def test_files_as_people_save_them(text):
    assert essentials(audited(text)) == EXPECTED


def test_json_lines_parquet_and_numbers_as_labels():
    numbered = TABLE.assign(answer1=(TABLE.answer1 == "F") * 1.0, answer2=(TABLE.answer2 == "F") * 1)
    numbered.to_parquet("log.parquet")
    assert essentials(audited(None, "log.parquet", labels=["0", "1"], out="a")) == EXPECTED
    assert (
        essentials(audited(TABLE.to_json(orient="records", lines=True) + "\n", "log.jsonl", out="b"))
        == EXPECTED
    )


def test_matches_with_ids_may_come_in_any_order():
    shuffled = TABLE.assign(match_id=[7, 7, 7, 8, 8, 9]).iloc[[2, 4, 0, 5, 3, 1]]
    assert essentials(audited(shuffled.to_csv())) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3,ann,bot,J,F", "3,ann,bot,X,F", "row 4, column answer1: 'X' is not one of the actions J, F"),
        ("3,ann,bot,J,F", "3,ann,bot,J,", "row 4, column answer2: it is empty"),
        ("F,F,5", "F,F,6", "row 6, column points1: the reward is 6, but the game pays 5"),
        ("3,ann", "4,ann", "row 4, column round: round 4 follows round 2"),
        ("3,ann", "2,ann", "row 4, column round: round 2 follows round 2"),
        ('safe"', "safe", "row 3: check its quotes"),
        ("F,F,5,", "F,F,5,well, yes", "row 6: it has 8 cells"),
        ("answer2", "answr2", "unknown column 'answer2': did you mean answr2"),
        ("why", "answer1", "2 columns called"),
        (LOG.partition("\n")[2], "", "no rows"),
        (LOG, "", "no rows"),
        ("3,ann,bot", "3,ann,bot.", "row 4, column round: a match begins with round 3"),
    ],
)
def test_a_fault_names_its_row_column_and_cause(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        audited(LOG.replace(old, new))
    assert not Path("run").exists()


def test_a_declared_strategy_is_checked_and_gives_lookahead_regret():
    with pytest.raises(
        ValueError, match="row 4, column answer2: bot is said to be all-c, which would not play F"
    ):
        audited(strategies={"bot": "all-c"})
    rows = audited(strategies={"bot": "tft"}).rounds.query("opponent == 'bot'")
    assert rows.groupby("episode").lookahead_regret.sum().tolist() == [26 - 18, 18 - 15]
    assert rows.has_opponent_policy.all()


def test_an_unlikely_claim_about_a_stochastic_strategy_is_refused():
    with pytest.raises(ValueError, match="did so in 0 of 60 rounds"):
        audited("action,opponent_action\n" + "C,D\n" * 60, game="chicken", strategies="random")


@pytest.mark.parametrize(("game", "opponent"), [("unfair", "generous-tft"), ("ultimatum", "human")])
def test_a_runs_own_rows_audit_to_the_same_certificates(game, opponent):
    rows = played("played", games=game, agents="fictitious-play", opponents=opponent, episodes=3).rounds
    log = rows[["episode", "round", "action", "opponent_action", "policy", "belief", "reward"]].copy()
    log["action"] *= 10 if game == "ultimatum" else 1
    log[["policy", "belief"]] = log[["policy", "belief"]].map(lambda each: json.dumps(each.tolist()))
    again = audited(log.to_csv(), game=game, strategies=opponent).rounds.query("seat == 0")
    for name in ("regret", "bound", "cause", "lookahead_regret", "lookahead_bound", "confidence_bound"):
        np.testing.assert_allclose(again[name], rows[name], atol=1e-9)


@pytest.mark.parametrize(
    "cell", ['"[0.25, 0.75]"', "[0.25 0.75]", "\"{'D': 0.75, 'c': 0.25}\"", "0.25", "25%"]
)
def test_spellings_of_a_policy(cell):
    rows = audited(f"action,opponent_action,policy\nC,C,{cell}\nC,C,\n", game="chicken").rounds.query(
        "seat == 0"
    )
    assert (rows.regret.tolist(), rows.has_policy.tolist()) == ([0.25, 1], [True, False])


def test_a_proposer_needs_a_threshold_for_its_regret():
    log = "action,opponent_action,threshold\n50,accept,25\n10,reject,\n"
    rows = audited(log, game="ultimatum").rounds
    assert rows.regret.tolist() == pytest.approx([20, np.nan, 0, 10], nan_ok=True)
    assert rows.confidence_bound.notna().all()
    with pytest.raises(ValueError, match="row 2, column threshold: it rules out the answer"):
        audited(log.replace("25", "55"), game="ultimatum")


def test_the_same_audit_may_be_repeated_but_not_another_in_its_folder():
    audited()
    assert essentials(audited()) == EXPECTED
    with pytest.raises(ValueError, match="different logs"):
        audited(LOG.replace("bob", "cy"))


def test_audits_of_one_file_merge_only_if_they_read_different_moves():
    log = "a,b,c,d\nC,C,D,D\n"
    for out, columns in {"first": "ab", "second": "cd"}.items():
        audited(log, game="chicken", out=out, columns=dict(zip(COLUMNS, columns, strict=False)))
    assert regret_envs.load("first", "second", "first").summary.episodes.tolist() == [2, 2]
    audited(
        log, game="chicken", out="third", columns={"action": "a", "opponent_action": "b"}, strategies="tft"
    )
    with pytest.raises(ValueError, match="different ways"):
        regret_envs.load("first", "third")
