from dataclasses import replace
from difflib import ndiff

import pytest
from support import solver
from support.common import members, view_after

from regret_envs import Game, GroupGame, make_puzzles
from regret_envs.agents import ChatAgent
from regret_envs.agents.llm import puzzle_play
from regret_envs.policy import Message

VIEW = view_after([(0, 0), (1, 0)], rounds=8, pool=["wsls", "tft", "random,p=0.25"])


def prompt(view, **options):
    return puzzle_play.messages(view, **options)[0]["content"]


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"game": Game([[4, 0], [5, 1]], [[3, 5], [0, 1]])}, "If you play J and it plays J, you get 4 and"),
        ({"history": [(0, 0), (0, 0)]}, "Round 2: you played J, and it played J."),
        ({"pool": members(["all-c", "tft", "random,p=0.25"])}, "Rule 1: It always plays J."),
        ({"rounds": 4}, "There are 2 rounds left, counting this one."),
    ],
)
def test_one_change_to_a_view_changes_one_line(change, line):
    lines = (prompt(view).split("\n") for view in (VIEW, replace(VIEW, **change)))
    _, added = (each for each in ndiff(*lines) if each[0] in "+-")
    assert added.startswith(f"+ {line}")


def test_it_states_the_goal_and_that_the_history_is_given():
    assert "highest expected total of your own points" in prompt(VIEW)
    assert "The moves so far are given" in prompt(VIEW)


@pytest.mark.parametrize(
    "spec",
    [
        *("tft", "suspicious-tft", "grim", "wsls", "tit-for-two-tats", "alternator", "random,p=0.25"),
        *("generous-tft", "stochastic-wsls", "extort", "all-c,noise=0.1", "pool,of=[tft,random]"),
    ],
)
def test_no_rule_is_left_in_loose_words(spec):
    (rule,) = (line for line in prompt(view_after(pool=[spec])).split("\n") if "this rule" in line)
    for loose in ("opens", "just played", "until", "last", "in turn", "slips to", ", at random", "equally"):
        assert loose not in rule


@pytest.mark.parametrize(
    ("game", "seat", "history"),
    [
        ("unfair", 1, "you played F, and it played J."),
        ("chicken,sequential=true", 0, "you played F, and it played J."),
        ("chicken,sequential=true", 1, "it played J, and you played F."),
        ("ultimatum", 0, "you offered 10, and it rejected, so you got 0 and it got 0."),
        ("ultimatum", 1, "it offered 0, and you accepted, so you got 0 and it got 100."),
        ("trust", 0, "you sent 2, and it returned 0%, so you got 8 and it got 6."),
        ("trust", 1, "it sent 0, and you returned 25%, so you got 0 and it got 10."),
        ("public-goods", 2, "you played F, and the others' total was 0, so you got 17."),
        ("volunteer", 0, "you played F, and the others' total was 0, so you got 6."),
    ],
)
@pytest.mark.parametrize("method", ["stated", "sampled", "move"])
def test_every_kind_of_seat_can_be_asked_every_question(game, seat, history, method):
    view = view_after([(1, 0)], game, seat, offer=0 if seat == 1 and game != "unfair" else None)
    view = replace(view, talk=1, messages=(Message(1, (seat + 1) % 2, "Hello."),))
    model = ChatAgent(str, prompt=3, labels="neutral", method=method, predict_first=method == "sampled")
    for request in (*model.questions(view), model.message_question(view)):
        text = request.messages[0]["content"]
        assert f"Round 1: {history}\n" in text
        assert 'said: "Hello."' in text
        assert "None" not in text


@pytest.mark.parametrize("game", ["volunteer", GroupGame([[1, 1, 1], [0, 0, 3]], 3, labels=["wait", "hunt"])])
def test_neutral_labels_hide_the_names_of_a_groups_moves(game):
    text = prompt(view_after([(1, 2)], game, pool=["trigger", "random"]))
    assert "In a total, J counts 0, F counts 1." in text
    assert not any(word in text for word in ("wait", "hunt", "volunteer"))


def test_what_is_hidden_stays_hidden():
    text = prompt(VIEW, tell_rounds=False, window=1)
    assert ("6" in text, "Round 1:" in text, "Earlier rounds are not shown." in text) == (False, False, True)


def test_one_batch_may_hold_many_games():
    views = [replace(VIEW, game=Game([[points, 0], [5, 1]])) for points in range(10)]
    model = ChatAgent(lambda messages: "JF"["J, you get 7 " in messages[0]["content"]])
    decisions = puzzle_play.with_puzzle_defaults(model).act_batch(views)
    assert [decision.action for decision in decisions] == [points == 7 for points in range(10)]


@pytest.mark.slow
def test_the_prompt_alone_gives_the_value_of_every_puzzle():
    puzzles = make_puzzles()
    model = puzzle_play.with_puzzle_defaults(ChatAgent(solver.solver))
    decisions = model.act_batch([puzzle.view for puzzle in puzzles])
    assert len(puzzles) == 600
    for puzzle, decision in zip(puzzles, decisions, strict=True):
        assert puzzle.values[decision.action] == max(puzzle.values)
    for puzzle in puzzles[::7]:
        assert list(solver.values(prompt(puzzle.view)).values()) == pytest.approx(list(puzzle.values))
