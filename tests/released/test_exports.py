"""Files that were exported in version 1 open, and give the tables that they gave."""

import pytest
from released import folders
from released.as_released import assert_as_released
from released.pins import FIXTURES, unpack

import regret_envs

_TABLES = ["summary", "leaderboard", "by_game", "actions", "behaviour", "by_factor", "exploitability"]


@pytest.mark.parametrize("name", ["study", "audit by persona"])
def test_it_gives_the_tables_of_the_folder_that_it_came_from(name):
    file = FIXTURES / "export-1" / f"{name.replace(' ', '-')}.tar.xz"
    assert_as_released(regret_envs.load(file), 2, name, _TABLES)
    unpack(2, name.replace(" ", "-"))
    merged = regret_envs.load(file, folders.commands(2)[name]().folders[0])
    assert_as_released(merged, 2, name, _TABLES)
