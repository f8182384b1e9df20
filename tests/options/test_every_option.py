"""Every option has its effect or is refused, whatever it is given to.

The options are found in the code. When a new one fails here for lack of a trial, add a line to its surface's
trials, in a file beside this one: its name, and a value other than its default. `walk.Trial` says what else
a trial can hold.
"""

import pytest
from options import commands, environments, models, runs, specs
from options.walk import Surface, Trial

SURFACES = [*specs.SURFACES, *models.SURFACES, *environments.SURFACES, *runs.SURFACES, *commands.SURFACES]


def each_option():
    for surface in SURFACES:
        for option in surface.trials:
            yield pytest.param(surface, option, surface.subjects, id=f"{surface.name}: {option}")
            if others := surface.further_subjects:
                yield pytest.param(surface, option, others, id=f"{surface.name}: {option}, further")


@pytest.mark.parametrize(
    "surface",
    [pytest.param(each, id=each.name, marks=[pytest.mark.slow] * each.is_slow) for each in SURFACES],
)
def test_every_option_has_a_trial(surface):
    assert set(surface.options()) == set(surface.trials)


def test_every_name_in_the_registry_and_every_command_has_a_surface():
    assert {surface.name for surface in SURFACES} >= specs.NAMES | commands.NAMES


@pytest.mark.slow
@pytest.mark.parametrize(("surface", "option", "subjects"), list(each_option()))
def test_it_has_its_effect_or_is_refused(surface, option, subjects):
    outcomes = surface.outcomes(option, subjects)
    assert [subject for subject, outcome in outcomes.items() if outcome == "ignored"] == []
    if subjects is surface.subjects:  # a trial that is always refused by mistake would show nothing
        assert ("refused" if surface.trial(option).is_refused else "effect") in outcomes.values(), outcomes


def test_the_walk_tells_an_ignored_option_from_one_that_works():
    def observe(subject, options):
        if subject == "impossible" or (options and subject == "strict"):
            raise ValueError
        return options if subject == "heeding" else {}

    subjects = "heeding", "strict", "deaf", "exempt", "impossible"
    surface = Surface(
        "planted", set, subjects, observe, {"size": Trial(1, moot={"exempt": "it has no size"})}
    )
    assert list(surface.outcomes("size", subjects).values()) == ["effect", "refused", "ignored", "moot"]
