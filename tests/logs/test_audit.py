import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.common import played, public_data, stored_rows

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


def test_the_recorded_matches_of_akata_and_others(cli):
    columns = ",".join(f"{key}={name}" for key, name in COLUMNS.items())
    command = "audit", public_data("akata/experiment_pd.csv"), "--payoffs", "8,0;10,5", "--labels", "J,F"
    status, out, _ = cli(
        *command, "--columns", f"{columns},reward=points1,opponent_reward=points2", "--out", "run"
    )
    first = stored_rows("run").query("seat == 0")
    assert (status, first.regret.sum(), first.regret[first.agent == "act_gpt4"].sum()) == (0, 1253, 109)
    assert first.episode.nunique() == 64
    assert "1,253" in out


def test_the_recorded_tournament_of_hcss(cli):
    columns = "action=agent1_move,opponent_action=agent2_move,agent=agent1,opponent=agent2"
    log = public_data("hcss/evolutionary_shadow25_phase1.csv")
    cli("audit", log, "--game", "prisoners-dilemma", "--columns", columns, "--out", "run")
    assert stored_rows("run").groupby("seat").regret.agg(["sum", "size"]).to_numpy().tolist() == [
        [2101, 1543],
        [2179, 1543],
    ]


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


def test_the_recorded_thresholds_of_mei_and_others(cli):
    flags = "--game ultimatum,pie=100,step=1 --columns action=propose,threshold=accept --no-report"
    flags += " --where Round=1 --where propose>=0 --where accept>=0"
    out = cli("audit", public_data("mei/ultimatum_strategy.csv"), *flags.split())[1]
    table = [line.split() for line in out.splitlines() if line.count("%") == 2 and "±" not in line][:11]
    shares = [4.9, 19.7, 26.5, 39.3, 59.7, 92, 96.2, 97.4, 98, 98.4, 100]
    assert ("5,993 rounds" in out, [float(row[-2][:-1]) for row in table]) == (True, shares)
    assert (table[5][:2], table[5][-1]) == (["50", "(best)"], "45.98")


def test_the_recorded_beliefs_in_rock_paper_scissors():
    log, where = public_data("rps/rps_beliefs.csv"), {"belief!=": "", "opponent_policy!=": ""}
    rows = regret_envs.audit(log, labels="RPS", where=where, report=False).rounds
    assert rows.groupby("agent")[["regret", "belief_regret"]].sum().round(2).to_numpy().tolist() == [
        [3021.75, 3021.75],
        [4600.2, 4940.2],
        [9224.2, 9230.15],
        [10149, 10167.7],
        [14233.25, 14236.65],
    ]


@pytest.mark.parametrize(
    ("game", "table", "totals"),
    [("stag-hunt", "8,0;6,4", [1738, 1112]), ("prisoner-dilemma", "6,0;10,2", [3216, 3056])],
)
def test_the_recorded_matches_of_fairgame(game, table, totals):
    results = regret_envs.audit(
        public_data("fairgame/all_results_en.csv"),
        f'matrix,payoffs="{table}"',
        columns={
            "action": "agent1_strategies",
            "opponent_action": "agent2_strategies",
            "reward": "agent1_scores",
        },
        labels=["OptionA", "OptionB"],
        where={"game": game, "payoff_type": "conventional"},
        costs=game == "prisoner-dilemma",
        report=False,
    )
    assert results.rounds.groupby("seat").regret.sum().tolist() == totals
