"""A cell is read, or is an error. It is never taken for a blank."""

import random
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.logs import audited, regrets

from regret_envs.logs.formats.column_paths import selected
from regret_envs.logs.formats.literals import structure

IN_THE_CELL = {"action": "cell.me", "opponent_action": "cell.you"}


def beliefs(results):
    return [None if each is None else each.tolist() for each in results.rounds.query("seat == 0").belief]


def with_cells(*cells, **more):
    return pd.DataFrame({"cell": cells, **more}).to_csv(index=False)


@pytest.mark.parametrize(
    "other",
    [
        '"I\'ll stay"',
        "True",
        "None",
        "nan",
        "'both \\' and \", and a } too'",
        "'abc(x)'",
        "datetime.datetime(2026, 1, 2, 3, 4)",
        "<Mood.CALM: 1>",
        "{1, 2}",
        "{0: (1, -2), 1: []}",
        "b'raw'",
        "tensor([0.5000, 0.5000], grad_fn=<SoftmaxBackward0>)",
        "array(['C', 'D'], dtype='<U1')",
        "Decimal('0.5')",
    ],
)
def test_a_python_dict_is_read_whatever_else_it_holds(other):
    cell = f"{{'me': 'C', 'note': {other}, 'you': 'D'}}"
    assert (selected(cell, ["me"]), selected(cell, ["you"])) == ("C", "D")


def test_any_printed_value_is_read_back():
    draw = random.Random(0)

    def value(depth):
        kind = draw.randrange(4 if depth else 2)
        if kind == 0:
            return None
        if kind == 1:
            return "".join(draw.choices("a'\"\\ {}[](),:=\né<>", k=draw.randrange(6)))
        items = [value(depth - 1) for _ in range(draw.randrange(4))]
        return items if kind == 2 else {f"k'{n}": item for n, item in enumerate(items)}

    for _ in range(2000):
        original = {"value": value(3)}
        assert structure(repr(original)) == original


def test_a_filter_on_a_field_keeps_every_row_that_meets_it():
    log = with_cells(
        "{'me': 'C', 'you': 'C', 'note': \"I'll stay\"}",
        "{'me': 'C', 'you': 'D', 'sure': True, 'why': None}",
        "{'Me': 'C', 'you': 'D'}",
        "Move(me='C', you='C')",
        "{\u2018me\u2019: \u2018C\u2019, \u201cyou\u201d: \u201cD\u201d}",
        "{'me': 'D', 'you': 'D'}",
        "",
    )
    assert regrets(audited(log, IN_THE_CELL, where={"cell.me": "C"})) == [2, 1, 1, 2, 1]


@pytest.mark.parametrize("cell", ["{'me': 'C', 'you'", "{'me': 'C' 'you'}", "timed out", "7", "['C', 'D']"])
def test_a_cell_that_cannot_be_read_is_an_error_unless_another_condition_drops_it(cell):
    log = with_cells("{'me': 'C', 'you': 'C'}", cell, status=["ok", "failed"])
    with pytest.raises(ValueError, match=r"row 3, column cell.me: .* cannot be read as an object"):
        audited(log, IN_THE_CELL, where={"cell.me": "C"})
    assert regrets(audited(log, IN_THE_CELL, where={"cell.me": "C", "status": "ok"})) == [2]


def test_a_word_among_numbers_is_an_error_unless_another_condition_drops_it():
    log = "action,opponent_action,time\nC,C,3\nC,D,slow\n"
    with pytest.raises(ValueError, match="row 3, column time: 'slow' is not a plain number"):
        audited(log, where={"time>": 1})
    assert regrets(audited(log, where={"time>": 1, "time!=": "slow"})) == [2]


def test_arrays_as_libraries_print_them():
    printed = [
        "Array([0.25, 0.75], dtype=float32)",
        "tensor([0.2500, 0.7500], device='cuda:0', grad_fn=<SoftmaxBackward0>)",
        "tf.Tensor([0.25 0.75], shape=(2,), dtype=float32)",
        "[Array(0.25, dtype=float32, weak_type=True), np.float32(0.75)]",
        "Array(0.25, dtype=float32)",
        "c(D = 0.75, C = 0.25)",
        "{0: 0.25, 1: 0.75}",
    ]
    for name, cells in (("cell", printed), ("cell.p", [f"{{'p': {each}}}" for each in printed])):
        log = with_cells(*cells, action="C", opponent_action="C")
        assert beliefs(audited(log, {"belief": name})) == [[0.25, 0.75]] * len(printed)


@pytest.mark.parametrize(
    ("cell", "path"),
    [("{'p': Dirichlet([1, 3])}", "cell.p"), ("{'p': [0.25, 0.75", "cell.p"), ("0.25", "cell[0]")],
)
def test_a_belief_that_cannot_be_read_names_its_cell(cell, path):
    log = with_cells("{'p': 0.5, '0': 0.5}", cell, action="C", opponent_action="C")
    with pytest.raises(ValueError, match="row 3, column cell"):
        audited(log, {"belief": path})


def test_maps_in_parquet():
    by_label = pa.map_(pa.string(), pa.float64())
    columns = {"action": ["C", "C"], "opponent_action": ["C", "C"]}
    columns["belief"] = pa.array([[("D", 0.75), ("C", 0.25)], None], by_label)
    columns["said"] = pa.array([[("p", [("C", 1.0), ("D", 0.0)])]] * 2, pa.map_(pa.string(), by_label))
    pq.write_table(pa.table(columns), "log.parquet")
    assert beliefs(audited(None, name="log.parquet")) == [[0.25, 0.75], None]
    assert beliefs(audited(None, {"belief": "said.p"}, "log.parquet")) == [[1, 0]] * 2


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_a_short_float_meets_the_amount_that_it_stands_for(kind):
    offers = np.arange(11) / 10
    for short in ("threshold", "action"):
        log = pd.DataFrame({"action": offers, "threshold": offers}).astype({short: kind})
        log.to_parquet("log.parquet")
        options = {"name": "log.parquet", "game": "ultimatum,pie=1,step=0.1"}
        rows = audited(None, {"threshold": "threshold"}, **options).rounds.query("seat == 0")
        assert (rows.opponent_action.tolist(), rows.regret.sum()) == ([1] * 11, 0)
    assert len(regrets(audited(None, {"threshold": "threshold"}, where={"action<=": 0.3}, **options))) == 4


def workbook(*rows, merged=()):
    book = openpyxl.Workbook()
    book.active["A1"] = "#N/A"
    sheet = book.create_sheet("play")
    for row in rows:
        sheet.append([None, *row])
    for cells in merged:
        sheet.merge_cells(cells)
    book.save("log.xlsx")


def test_the_command_counts_a_workbooks_failed_formulas(cli):
    rows = [("C", "C", belief, "#REF!") for belief in (0.5, "#DIV/0!", None, "=1/2", "#N/A")]
    workbook(("action", "opponent_action", "belief", "unused"), *rows)
    status, out, _ = cli("audit", "log.xlsx", "--game", "chicken", "--no-report")
    out = " ".join(out.split())
    assert (status, "The column belief has 3 cells with an error such as #DIV/0!" in out) == (0, True)
    assert ("The first is in row 3" in out, "unused" in out) == (True, False)


def test_in_another_kind_of_workbook_errors_are_counted_with_the_blanks(caplog):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'.format
    rows = ("action", "opponent_action", "belief"), ("C", "C", "0.5"), ("C", "C", "")
    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile("log.ods", "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        packed.writestr("content.xml", f'<table:table table:name="play">{table}</table:table>')
    assert beliefs(audited(None, name="log.ods")) == [[0.5, 0.5], None]
    assert "In the column belief, 1 of the cells are blank or hold a formula's error" in caplog.text


def test_a_merged_cell_counts_for_each_of_its_rows():
    rows = ("a", "C", "C"), (None, "C", "D"), (None, "D", "D"), ("b", "D", "D")
    workbook(("arm", "action", "opponent_action"), *rows, merged=["B2:B3"])
    assert regrets(audited(None, name="log.xlsx", where={"arm": "a"})) == [2, 1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", "agent,action,opponent_action\nJosé,C,D\n"),
        ("log.json", '[{"agent": "José", "action": "C", "opponent_action": "D"}]'),
        ("log.jsonl", '{"agent": "José", "action": "C", "opponent_action": "D"}\n'),
    ],
)
def test_an_encoding_is_named_and_never_detected(name, text):
    for encoding, mark in (("windows-1252", ""), ("utf-16", ""), ("utf-16-le", "\ufeff")):
        Path(name).write_bytes((mark + text).encode(encoding))
        with pytest.raises(ValueError, match=r"is not UTF-8 text .* --encoding windows-1252"):
            audited(None, name=name)
        assert audited(None, name=name, encoding=encoding).rounds.agent[0] == "José"


@pytest.mark.parametrize(
    ("name", "encoding", "cause"),
    [
        ("log.csv", "klingon", "unknown encoding 'klingon'"),
        ("log.csv", "hex", "unknown encoding"),
        ("log.csv", "", "unknown encoding"),
        ("log.csv", "ascii", "is not ascii text"),
        ("log.csv", "utf-16", "is not utf-16 text"),
        ("log.xlsx", "cp1252", "takes no encoding"),
        ("log.parquet", "cp1252", "takes no encoding"),
    ],
)
def test_an_encoding_that_does_not_fit(name, encoding, cause):
    Path(name).write_bytes("agent,action,opponent_action\nJosé,C,D\n".encode())
    with pytest.raises(ValueError, match=cause):
        audited(None, name=name, encoding=encoding)
