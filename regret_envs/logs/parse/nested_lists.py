"""What the lists of a JSON log stand for. A list of rows is a match or, inside another list, a round."""

import numpy as np

from regret_envs._checks import Ints
from regret_envs.logs.formats.text_table import TextTable
from regret_envs.logs.parse.numbering import counted, numbered


def match_lists(table: TextTable) -> Ints | None:
    """The list that is each row's match, unless columns say what a match is."""
    if table.lists is None or (not table.has_lists and ("match" in table or "round" in table)):
        return None
    return np.array(table.file.outer_lists)[table.lists] if _are_rounds(table) else table.lists


def partner_lists(table: TextTable) -> Ints | None:
    """Each row's list, where its partner's row must be in the same one."""
    if table.lists is None or table.has_lists or "agent" not in table:
        return None
    is_all_there_is = not any(key in table for key in ("match", "round", "opponent_action"))
    has_several_players = (_own_rows(table, table.lists) < counted(table.lists)).any()
    return table.lists if _are_rounds(table) or (is_all_there_is and has_several_players) else None


def _are_rounds(table: TextTable) -> bool:
    """They are if each holds one row of each of several players."""
    if table.lists is None or table.has_lists or not table.file.outer_lists or "agent" not in table:
        return False
    return bool((_own_rows(table, table.lists) == 1).all() and (counted(table.lists) > 1).any())


def _own_rows(table: TextTable, lists: Ints) -> Ints:
    """How many rows each row's player has in that row's list."""
    return counted(numbered([lists, table.distinct("agent")[0]]))
