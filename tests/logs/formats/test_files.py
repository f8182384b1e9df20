"""The same play in every kind of file, and the files that are not read."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support.logs import AB, BOTH, LAB, audited, totals

CLEAN = pd.DataFrame({"round": [1, 2], "action": ["C", "C"], "opponent_action": ["D", "C"]})
ROUNDS = [{"A": "C", "B": "D"}, {"A": "C", "B": "C"}]


@pytest.mark.parametrize(
    ("document", "columns"),
    [
        ({"A": ["C", "C"], "B": ["D", "C"]}, AB),
        ({"A": "CC", "B": "DC", "note": {"by": "me"}}, AB),
        (ROUNDS, AB),
        ([{"A": ["C", "C"], "B": ["D", "C"]}], AB),
        ({"players": [{"name": "x"}, {"name": "y"}], "rounds": ROUNDS}, AB),
        ({"study": {"matches": [{"rounds": ROUNDS}]}}, AB),
        ({"rounds": ROUNDS}, {"action": "rounds.A", "opponent_action": "rounds.B"}),
        ([{"moves": each} for each in ROUNDS], {"action": "moves.A", "opponent_action": "moves.B"}),
        ({"moves": [["C", "C"], ["D", "C"]]}, {"action": "moves[0]", "opponent_action": "moves[1]"}),
        (
            [
                {"round": n, "seats": [{"action": each["A"]}, {"action": each["B"]}]}
                for n, each in enumerate(ROUNDS)
            ],
            None,
        ),
        (CLEAN.to_json(), None),
        (CLEAN.to_json(orient="records", lines=True), None),
    ],
)
def test_layouts_of_json(document, columns):
    assert totals(audited(document, columns, "log.json")) == ({"player_0": 3, "player_1": 2}, 1)


@pytest.mark.parametrize(
    "document",
    [
        [{"rounds": ROUNDS}] * 2,
        {"g1": ROUNDS, "g2": ROUNDS},
        {"g1": {"A": "CC", "B": "DC"}, "g2": {"A": "CC", "B": "DC"}},
    ],
)
def test_each_nested_list_is_a_match(document):
    assert totals(audited(document, AB, "log.json")) == ({"player_0": 6, "player_1": 4}, 2)


def test_a_workbook_and_a_folder_of_parquet_parts():
    with pd.ExcelWriter("log.xlsx") as book:
        pd.DataFrame({"about": ["a study"]}).to_excel(book, sheet_name="notes")
        CLEAN.to_excel(book, sheet_name="play", startrow=2, startcol=1)
    Path("parts/arm=a").mkdir(parents=True)
    CLEAN[:1].drop(columns="round").to_parquet("parts/arm=a/part-2.parquet")
    CLEAN[1:].drop(columns="round").to_parquet("parts/arm=a/part-10.parquet")
    for name, options in (("log.xlsx", {}), ("parts", {"where": {"arm": "a"}})):
        assert audited(None, name=name, **options).rounds.regret.tolist() == [1, 2, 0, 2]
    with pd.ExcelWriter("two.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="pilot")
        CLEAN[:1].to_excel(book, sheet_name="main")
    with pytest.raises(ValueError, match="sheets pilot, main: choose one with --sheet"):
        audited(None, name="two.xlsx")
    assert totals(audited(None, name="two.xlsx", sheet="main"))[0] == {"player_0": 1, "player_1": 0}


def test_a_workbook_may_hold_a_number_as_text_with_a_decimal_comma():
    CLEAN.assign(policy=["0,905", 0.25]).to_excel("log.xlsx")
    rounds = audited(None, name="log.xlsx").rounds.query("seat == 0")
    assert [policy[0] for policy in rounds.policy] == pytest.approx([0.905, 0.25])


ZTREE = "".join(
    f"240101_1200\t1\t{row}\n"
    for row in (
        "globals\tPeriod\tNumPeriods",
        "globals\t1\t2",
        "subjects\tPeriod\tSubject\tA\tB",
        "subjects\t1\t1\tC\tD",
    )
)
OTREE = "participant.code,pd.1.player.A,pd.1.player.B,pd.2.player.A,pd.2.player.B\nx,C,D,C,C\n"


@pytest.mark.parametrize(
    ("name", "content", "columns", "cause"),
    [
        ("log.csv", BOTH + "\nsubject,payment\nann,12\n", LAB, "row 7: another table begins at this row"),
        ("log.csv", "A,B\nC,D\nname,age,paid\nann,31,12\n", AB, "row 3: another table begins"),
        ("log.csv", "A,B\nC,D\nB,A\nC,D\n", AB, "row 3: another table begins"),
        ("log.RData", b"\x1f\x8b\x08\x00", AB, "an R data file: export it .* a row for each round"),
        ("log", b"\x1f\x8b\x08\x00", AB, "export it as CSV.* a row for each round"),
        ("log.txt", ZTREE, AB, "z-Tree's own file mixes several tables. .* a row for each round"),
        ("log.xls", ZTREE, AB, "z-Tree's own file mixes several tables"),
        ("log.csv", OTREE, None, "oTree's wide export.* a row for each player and round"),
        (
            "log.csv",
            OTREE,
            {"action": "pd.1.player.A", "opponent_action": "pd.1.player.B"},
            "oTree's wide export",
        ),
        (
            "log.jsonl",
            '{"A":"C","B":"C"}\n{"A":"C","B":"C","agent":"\\ud800"}\n',
            AB,
            "row 2, column agent: .* lone surrogate",
        ),
        ("log.json", '{"A":"C","B":"C","A":"D"}', AB, "the key 'A' twice"),
        ("log.json", '[["C","D"]]', AB, "a list of objects"),
        ("log.json", json.dumps({"pilot": ROUNDS, "main": ROUNDS, "n": 2}), AB, "'A' in several lists"),
    ],
)
def test_a_layout_that_is_not_read_gets_a_message_that_says_what_is_needed(name, content, columns, cause):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=cause):
        audited(None, columns, name)


@pytest.mark.parametrize(
    "document",
    [
        {"p1": ROUNDS, "p2": ROUNDS, "p3": []},
        {"p0": [], "p1": ROUNDS, "p2": ROUNDS},
        {"g1": {"rounds": ROUNDS}, "g2": {"rounds": []}, "g3": {"rounds": ROUNDS}},
        {"matches": [{"rounds": []}, {"rounds": ROUNDS}, {"rounds": ROUNDS}]},
        [ROUNDS, [], ROUNDS],
        f"{json.dumps(ROUNDS)}\n[]\n{json.dumps(ROUNDS)}\n",
    ],
)
def test_a_match_with_no_rounds_is_passed_over(document):
    assert totals(audited(document, AB, "log.json")) == ({"player_0": 6, "player_1": 4}, 2)


@pytest.mark.parametrize("other", [[*ROUNDS, None], [{"note": "late"}, *ROUNDS]])
def test_a_list_with_a_fault_is_not_passed_over(other):
    with pytest.raises(ValueError, match=r"is not a list of objects|it is empty"):
        audited({"p1": ROUNDS, "p2": other}, AB, "log.json")


def seats(moves, names="ab"):
    return [{"agent": name, "action": move} for name, move in zip(names, moves, strict=True)]


BY_ROUND = [seats("CD"), seats("CC", "ba")]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (BY_ROUND[:1], ({"a": 1, "b": 0}, 1)),
        (BY_ROUND, ({"a": 3, "b": 2}, 1)),
        ({"seed": 1, "history": BY_ROUND}, ({"a": 3, "b": 2}, 1)),
        ([BY_ROUND, BY_ROUND], ({"a": 6, "b": 4}, 2)),
        ({"m1": BY_ROUND, "m2": BY_ROUND}, ({"a": 6, "b": 4}, 2)),
        ([*BY_ROUND, seats("DC", "ac")], ({"a": 3, "b": 2, "c": 1}, 2)),
        ([seats("CC", "aa"), seats("DC", "bb")], ({"a": 3, "b": 2}, 1)),
        ([seats("CDCC", "abab"), seats("DCDC", "acac")], ({"a": 3, "b": 2, "c": 2}, 2)),
    ],
)
def test_lists_inside_lists(document, expected):
    assert totals(audited(document, None, "log.json")) == expected


@pytest.mark.parametrize(
    ("columns", "where"), [("A\tB", None), ("A\tB\tBelief", None), ("B\tA", {"Subject": 1})]
)
def test_a_second_treatment_in_ztrees_export(columns, where):
    rows = (
        (1, "Period\tSubject\tA\tB"),
        (1, "1\t1\tC\tD"),
        (2, f"Period\tSubject\t{columns}"),
        (2, "1\t1\tC\tD"),
    )
    log = "".join(f"240101_1200\t{treatment}\tsubjects\t{row}\n" for treatment, row in rows)
    with pytest.raises(ValueError, match="row 3: another table begins at this row, with Period, Subject"):
        audited(log, AB, where=where)


def test_a_round_that_equals_the_header_is_not_skipped():
    with pytest.raises(ValueError, match="row 3: it could be a round, or the header again"):
        audited("A,B\nA,A\nA,B\n", AB, labels=["A", "B"])
