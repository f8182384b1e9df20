"""What a release pickled or trained still loads, and does in use what it did."""

import pickle
from pathlib import Path

import pytest
from released import values
from released.pins import RELEASES, close_to, pinned, unpack

PICKLES = [(release, name) for release in RELEASES for name in pinned(release, "pickles")]


def loaded(release, name):
    unpack(release, "pickles")
    return pickle.loads(Path("pickles", f"{name}.pickle").read_bytes())


@pytest.mark.parametrize(("release", "name"), PICKLES)
def test_a_pickle_works_as_it_did_and_can_be_stored_again(release, name):
    value = pickle.loads(pickle.dumps(loaded(release, name)))
    make, use = values.values(release)[name]
    promised = pinned(release, "pickles")[name]
    if name == "Strategy, tabulated":  # the release wrongly let it play on past its three rounds
        promised = [promised[0][:3], promised[1]]
    assert values.plain(use(value)) == close_to(promised)
    if name.startswith(("Game", "Ultimatum", "Strategy")):
        assert {value} == {make()}


def test_a_strategy_from_before_descriptions_can_be_told():
    make, use = values.values(1)["Strategy"]
    assert use(loaded(1, "Strategy"), told="pool") == use(make(), told="pool")


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_a_checkpoint_plays_as_it_did(release):
    unpack(release, "checkpoint")
    assert values.of_the_checkpoint() == close_to(pinned(release, "checkpoint"), 1e-6)
