import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regret_envs import Game, make_game
from regret_envs.agents import make_agent
from regret_envs.specs.build import build_games
from regret_envs.specs.syntax import Spec, parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tft", Spec("tft")),
        (" random , p = 0.3 ", Spec("random", None, {"p": "0.3"})),
        ('ppo,train_on=[tft,"random,p=0.3"]', Spec("ppo", None, {"train_on": ["tft", "random,p=0.3"]})),
        (
            "openai:llama3:8b,base_url=http://h:1/v1",
            Spec("openai", "llama3:8b", {"base_url": "http://h:1/v1"}),
        ),
        ("""x,story='it''s "so", yes'""", Spec("x", None, {"story": 'it\'s "so", yes'})),
    ],
)
def test_parsing(text, expected):
    assert parse(text) == expected


def test_each_spec_has_one_canonical_form():
    spellings = [
        "guard,budget=.50,agent='random,p=3e-1'",
        'guard, agent="random, p=0.30", budget=1/2, label=x',
    ]
    assert {parse(text).identity for text in spellings} == {'guard,agent="random,p=0.3",budget=0.5'}


@given(st.text(), st.recursive(st.text(), lambda items: st.lists(items, max_size=3), max_leaves=5))
def test_any_text_survives_the_canonical_form(target, story):
    spec = Spec("name", target, {"story": story})
    assert parse(str(spec)) == spec


@given(st.text("ab1.:,=[]\"' /", max_size=20))
def test_any_text_is_refused_or_has_a_stable_form(text):
    try:
        canonical = str(parse(text))
    except ValueError:
        return
    assert str(parse(canonical)) == canonical


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tfr", "did you mean tft"),
        ("tit-for-tat", r"did you mean tft\?"),
        ("Tit_For_Tat", r"did you mean tft\?"),
        ("pool,of=[titfortat]", r"did you mean tft\?"),
        ("tit-for-two-tat", r"did you mean tit-for-two-tats"),
        ("generous-tit-for-tat", r"did you mean generous-tft\?"),
        ("always-defect", r"did you mean all-d\?"),
        ("pavlov", r"did you mean wsls\?"),
        ("hedge,rat=1", "did you mean rate"),
        ("random,p=high", "p of random must be a number"),
        ("random,p=1.5", "from 0 to 1"),
        ("random,p=0.1,p=0.2", "twice"),
        ("memory-one", "needs p="),
        ("memory-one,p=[1,0", "closing bracket"),
        ("tft:x", "takes no target"),
        ("table", "needs a target"),
        ("python:json:nothing", "unknown name in json"),
        ("random,p=" + "[" * 100, "deep"),
        ("x" * 2_000_000, "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_specs_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        make_agent(text)


MINE, IN_TWO_STEPS = Game([[3, 0], [5, 1]], name="mine"), Game([[3, 0], [5, 1]], sequential=True)


@pytest.mark.parametrize("game", ["ultimatum", "trust", f"python:{__name__}:IN_TWO_STEPS"])
def test_a_game_of_two_steps_cannot_be_made_simultaneous(game):
    with pytest.raises(ValueError, match="cannot take sequential=false"):
        make_game(f"{game},sequential=false")
    with pytest.raises(ValueError, match="cannot take sequential=false"):
        gym.make("RegretEnvs/Matrix-v0", game=game, sequential=False)
    assert make_game(f"{game},sequential=true").sequential
    assert not make_game("chicken,sequential=false").sequential


def test_a_label_names_a_game_of_ones_own_and_leaves_the_object_as_it_was():
    spec = f"python:{__name__}:MINE,label=ours"
    assert (make_game(spec).name, make_game(f"{spec},swap=rows").name, MINE.name) == ("ours", "ours", "mine")
    assert [game.name for game in build_games(f"{spec},swap=all")][:2] == ["ours", "ours,swap=rows"]
