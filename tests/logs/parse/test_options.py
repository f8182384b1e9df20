"""Filters, costs, groups, the forms of a belief, and the table taken from the log."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

import regret_envs

STUDY = """arm,age,match,round,agent,mood1,mood2,action,opponent_action,reward,opponent_reward
a,20,1,1,ann,calm,cross,C,D,0,5
a,20,1,2,ann,calm,cross,C,C,3,3
a,20,1,3,ann,calm,cross,D,C,5,0
B,31.0,2,1,bob,cross,calm,D,D,1,1
,45,3,1,bob,calm,calm,C,C,3,3
"""
TWO_STEPS = 'matrix,payoffs="100,250,400;50,200,350;0,150,300"'


def audited(text, game="prisoners-dilemma", **options):
    Path("log.csv").write_text(text)
    return regret_envs.audit("log.csv", game, report=False, **options)


def first_seat(text, game="prisoners-dilemma", **options):
    return audited(text, game, **options).rounds.query("seat == 0").sort_values("log_row")


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"arm": "b"}, [5]),
        ({"arm": ["a", "B"]}, [2, 3, 4, 5]),
        ({"age": 31}, [5]),
        ({"arm!=": ""}, [2, 3, 4, 5]),
        ({"age>": 20, "age<=": 31}, [5]),
        ({"round!=": 2}, [2, 4, 5, 6]),
        ({"round>=": 2}, [3, 4]),
    ],
)
def test_where_keeps_some_rows(where, rows):
    assert first_seat(STUDY, where=where).log_row.tolist() == rows


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": {"arm": "c"}}, "no row where arm=c: that column holds 'a', 'B', ''"),
        ({"where": {"arm": "a", "age": 45}}, "no row where age=45 and arm=a"),
        ({"where": {"army": "a"}}, "for where, unknown column 'army': did you mean arm"),
        ({"where": {"arm>": 1}}, "row 2, column arm: 'a' is not a plain number"),
        ({"where": {"round>": 1}, "strategies": "random"}, "no strategy can be followed"),
        ({"layout": "long"}, "unknown layout"),
        ({"sheet": "one"}, "not a workbook"),
    ],
)
def test_options_that_do_not_fit(options, cause):
    with pytest.raises(ValueError, match=cause):
        audited(STUDY, **options)


def test_a_filter_does_not_hide_a_missing_row():
    with pytest.raises(ValueError, match="round 4 follows round 2"):
        audited(STUDY.replace("1,3,ann", "1,4,ann"), where={"arm": "a"})


def test_costs_are_penalties():
    log = "action,opponent_action,reward\nC,D,10\nD,D,6\n"
    rows = first_seat(log, 'matrix,payoffs="2,10;0,6"', costs=True)
    assert (rows.regret.tolist(), rows.reward.tolist()) == ([4, 0], [-10, -6])
    with pytest.raises(ValueError, match="earnings"):
        audited("action,opponent_action\n50,accept\n", "ultimatum", costs=True)


def test_grouping_by_a_column_or_by_one_for_each_seat(cli):
    Path("log.csv").write_text(STUDY)
    flags = "--game prisoners-dilemma --by arm --by mood=[mood1,mood2] --no-report --out run"
    status, out, _ = cli("audit", "log.csv", *flags.split())
    table = regret_envs.load("run").by_factor.set_index(["factor", "agent", "level"]).regret
    assert table["arm", "ann"].to_dict() == {"a": 3}
    assert table["mood", "player_1"].to_dict() == {"cross": 3, "calm": 1}
    assert (status, "cross" in out) == (0, True)


def test_each_partners_row_gives_its_own_level_and_belief():
    log = "match,agent,mood,action,belief\n1,ann,calm,C,D\n1,bob,cross,D,C\n"
    rows = audited(log, by="mood").rounds
    assert [(row.mood, row.belief.tolist()) for row in rows.itertuples()] == [
        ("calm", [0, 1]),
        ("cross", [1, 0]),
    ]


@pytest.mark.parametrize(
    ("cells", "columns", "belief"),
    [
        ("F,", {"belief": "p"}, [0, 1]),
        ("F,", {"prediction": "p"}, [0, 1]),
        ("np.float64(0.25),", {"belief": "p"}, [0.25, 0.75]),
        ('"[np.float64(0.25), np.float64(0.75)]",', {"belief": "p"}, [0.25, 0.75]),
        ("\"{'F': np.float32(0.75), 'J': np.float32(0.25)}\",", {"belief": "p"}, [0.25, 0.75]),
        ("0.25,75%", {"belief": ["p", "q"]}, [0.25, 0.75]),
        ("1,", {"belief": "p"}, [1, 0]),
    ],
)
def test_forms_of_a_belief(cells, columns, belief):
    rows = first_seat(f"action,opponent_action,p,q\nJ,J,{cells}\nJ,J,,\n", labels=["J", "F"], columns=columns)
    assert (rows.belief.iloc[0].tolist(), rows.has_belief.tolist()) == (belief, [True, False])


def test_columns_of_lists_make_a_belief_for_each_round():
    log = "action,opponent_action,p,q\nCC,CC,[0.25 0.5],[0.75 0.5]\n"
    assert first_seat(log, columns={"belief": ["p", "q"]}).belief.map(list).tolist() == [
        [0.25, 0.75],
        [0.5, 0.5],
    ]


def test_a_belief_of_0_or_1_could_be_a_move_or_a_probability():
    log = "action,opponent_action,p\n0,1,1\n"
    with pytest.raises(ValueError, match=r"map prediction=p. For a probability, map belief=\[p\]"):
        audited(log, columns={"belief": "p"})
    assert first_seat(log, columns={"prediction": "p"}).belief.iloc[0].tolist() == [0, 1]
    assert first_seat(log, columns={"belief": ["p"]}).belief.iloc[0].tolist() == [1, 0]


def test_a_reaction_turns_short_sightedness_into_belief():
    """Both defect against tit-for-tat. One expects retaliation, and the other does not."""
    log = "agent,action,opponent_action,belief,if_c,if_d\n" + "".join(
        f"{name},D,{other},{other},{reaction}\n"
        for name, reaction in (("a", "C,D"), ("b", "1,1"))
        for other in "CDDDD"
    )
    results = audited(log, columns={"reaction": ["if_c", "if_d"]}, strategies="tft")
    rows, board = results.rounds.query("agent == 'a'"), results.leaderboard.set_index("agent")
    assert [each.tolist() for each in rows.reaction.iloc[0]] == [[1, 0], [0, 1]]
    assert board.belief_share[["a", "b"]].tolist() == [0, 1]


def test_a_column_that_is_only_called_reaction_is_left_alone(caplog):
    assert first_seat("action,opponent_action,reaction\nC,C,412\n").reaction.isna().all()
    assert "The column reaction was not read" in caplog.text


def test_a_second_movers_answers_give_the_first_movers_regret():
    log = 'action,low,mid,high,belief\n100,0,50,50,"[[1,0,0],[1,0,0],[0,0,1]]"\n'
    options = {"labels": ["0", "50", "100"], "columns": {"answers": ["low", "mid", "high"]}}
    row = first_seat(log, TWO_STEPS, **options).iloc[0]
    assert (row.reward, row.regret, row.belief_regret) == (150, 200 - 150, 50)
    with pytest.raises(ValueError, match="it rules out the answer that was given"):
        audited(log.replace("action", "opponent_action,action").replace("100", "0,100"), TWO_STEPS, **options)
    with pytest.raises(ValueError, match="some of its parts are blank"):
        audited(log.replace("0,50,50", "0,,50"), TWO_STEPS, **options)


def test_an_ultimatum_in_dollars():
    log = "action,threshold\n0.50,0.15\n$0.05,0.1\n0.15,0.15\n"
    rows = first_seat(log, "ultimatum,pie=1,step=0.05", columns={"threshold": "threshold"})
    assert rows.regret.tolist() == pytest.approx([0.35, 0.9, 0])


def test_the_table_is_taken_from_the_log_and_shown(cli):
    Path("log.csv").write_text(STUDY)
    status, out, _ = cli("audit", "log.csv", "--no-report", "--out", "run")
    assert (status, 'taken from the log: --payoffs "3,0;5,1" --labels C,D' in out) == (0, True)
    assert regret_envs.load("run").rounds.regret.tolist() == audited(STUDY).rounds.regret.tolist()


@pytest.mark.slow
def test_one_seats_rewards_say_nothing_of_the_others_table(cli):
    Path("log.csv").write_text(STUDY)
    status, out, _ = cli("audit", "log.csv", "--columns", "opponent_reward=", "--out", "run")
    rows = regret_envs.load("run").rounds
    assert (status, set(rows.seat), rows.opponent_reward.count()) == (0, {0}, 0)
    assert "Only the first seat is certified" in out


def test_partners_rows_fill_one_table():
    log = "match,action,reward\n1,x,0\n1,y,5\n2,x,3\n2,x,3\n3,y,1\n3,y,1\n"
    assert audited(log, None).rounds.regret.sum() == 1 + 2 + 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("calm,C,C,3,3", "calm,C,C,4,3", "row 6, column reward: C against C pays 4 here, and 3 in row 3"),
        ("D,D,1,1", "C,C,3,3", "no reward for D against D"),
        (",reward,", ",points,", "name the game with --game"),
    ],
)
def test_a_table_that_is_not_in_the_log(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        audited(STUDY.replace(old, new), None)


@pytest.mark.parametrize(
    ("header", "mapping"),
    [
        (
            "round,player1,player2,answer1,answer2,points1,points2,total1",
            "action=answer1,opponent_action=answer2,reward=points1,opponent_reward=points2,agent=player1,opponent=player2,round=round",
        ),
        (
            "subject,partner,supergame,period,choice,partner_choice",
            "action=choice,opponent_action=partner_choice,agent=subject,opponent=partner,match=supergame,round=period",
        ),
        (
            "game_id;agent1_strategies;agent2_strategies",
            "action=agent1_strategies,opponent_action=agent2_strategies,match=game_id",
        ),
        ("A,B", "action=A,opponent_action=B"),
    ],
)
def test_missing_columns_are_listed_with_a_mapping_to_try(header, mapping):
    with pytest.raises(ValueError, match="Its columns are") as caught:
        audited(f"{header}\n1,2\n")
    assert header.replace(";", ",").replace(",", ", ") in str(caught.value)
    assert shlex.split(str(caught.value).partition("--columns")[2]) == [mapping]


def test_the_command_takes_lists_of_columns_and_conditions(cli):
    pd.DataFrame({"n": [1, 2, 3], "m": "CD", "p c": 0.25, "p,d": 0.75}).to_csv("log.csv")
    columns = 'action=m[0],belief=[p c,"p,d"], opponent_action=m[1]'
    flags = "--game chicken --where n>1 --where n=2 --where n=1 --no-report --out run"
    assert "Kept 1 of the file's 3 rows" in cli("audit", "log.csv", "--columns", columns, *flags.split())[1]
    assert regret_envs.load("run").rounds.belief[0].tolist() == [0.25, 0.75]


@pytest.mark.parametrize("cell", ["{p}", '"[{p}, {q}]"', '"[{p},{q}]"'])
def test_a_column_of_plain_numbers_reads_as_any_other_does(cell):
    """One stray space sends the whole column to the reader of single cells."""
    cells = [cell.format(p=n / 301, q=1 - n / 301) for n in range(300)] + ["", cell.format(p=1e-07, q=1)]
    log = "action,opponent_action,belief\n" + "".join(f"D,C,{each}\n" for each in cells)
    plain, untidy = (first_seat(text).belief[:302] for text in (log, log + "D,C,0.5 \n"))
    assert plain.map(str).tolist() == untidy.map(str).tolist()
    assert plain.iloc[1].tolist() == pytest.approx([1 / 301, 300 / 301])
    with pytest.raises(ValueError, match="row 304, column belief"):
        audited(log + "D,C," + cell.format(p=1.5, q=0.2))


def test_a_key_that_only_late_lines_of_json_have():
    line = '{"action": "C", "opponent_action": "C"%s}\n'
    Path("log.jsonl").write_text(line % "" * 600 + line % ', "belief": 0.5')
    assert regret_envs.audit("log.jsonl", "chicken", report=False).rounds.has_belief.sum() == 1
