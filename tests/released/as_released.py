import re
from itertools import compress

from released import folders
from released.pins import NOT_PINNED, close_to, pinned


def assert_as_released(results, release, name, only=None, but=()):
    promised = pinned(release, "folders")[name]["tables"]
    for table, current in folders.tables(results, only or promised).items():
        columns = promised[table]
        assert [column for column in current if column in columns] == list(columns), f"columns of {table}"
        if table in ("effects", "compare") and name.startswith("audit"):
            continue  # the releases could not test recorded matches, and gave no values
        if table == "effects":  # it has rows for newer measures too
            kept = [measure in columns["measure"] for measure in current["measure"]]
            current = {column: list(compress(values, kept)) for column, values in current.items()}
        for column, values in columns.items():
            if column not in but and (table == "rounds" or not re.search(NOT_PINNED[release], column)):
                assert current[column] == close_to(values), f"{table}.{column}"
