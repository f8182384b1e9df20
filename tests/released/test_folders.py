"""A folder that a release wrote opens whole, gives the same tables, and is never paid for again."""

import shutil
from pathlib import Path

import pytest
from released import folders
from released.as_released import assert_as_released
from released.pins import RELEASES, pinned, unpack
from support.exports import assert_same_tables, through_a_file

import regret_envs
from regret_envs.report.words.methods import methods


def each(commands):
    return pytest.mark.parametrize(
        ("release", "name"), [(release, name) for release in RELEASES for name in commands(release)]
    )


@pytest.fixture
def folder(release, name):
    unpack(release, name.replace(" ", "-"))
    return Path(pinned(release, "folders")[name]["folder"])


@pytest.mark.slow
@each(folders.commands)
def test_it_gives_the_tables_that_it_gave(release, name, folder):
    assert_as_released(regret_envs.load(folder), release, name)


@each(folders.runs)
def test_it_resumes_without_a_call(release, name, folder):
    shutil.rmtree(folder / "cache")  # so that an episode that was played again would need a call
    results = folders.runs(release)[name](max_calls=0)
    assert (results.folders, results.errors) == ([folder], {})
    assert_as_released(results, release, name, ["rounds"])


@pytest.mark.slow
@each(folders.runs)
def test_without_its_rows_it_plays_again_from_its_cache(release, name, folder):
    shutil.rmtree(folder / "rounds")
    results = folders.runs(release)[name](max_calls=0)
    assert (results.folders, results.errors) == ([folder], {})
    assert_as_released(results, release, name, ["rounds"], but=["info"])  # new rows may record more


@each(folders.audits)
def test_the_same_audit_finds_its_folder(release, name, folder):
    results = folders.audits(release)[name]()
    assert results.folders == [folder]
    assert_as_released(results, release, name, ["rounds"])


@pytest.mark.slow
@each(folders.commands)
def test_it_has_a_report_and_a_transcript(release, name, folder, cli):
    regret_envs.write_report(folder)
    page = (folder / "report.html").read_text()
    assert all(agent in page for agent in pinned(release, "folders")[name]["tables"]["leaderboard"]["agent"])
    status, transcript, _ = cli("transcript", folder)
    assert status == 0
    assert ("reply:" in transcript) == (name in folders.runs(release))


@pytest.mark.slow
@each(folders.commands)
def test_it_exports_and_has_methods(release, name, folder):
    results = regret_envs.load(folder)
    assert_same_tables(through_a_file(folder), results)
    assert f"stored by an earlier release, in format {release}" in methods(results)
