"""Each game's words, made from what a run folder stores, against sums worked out by hand."""

import re

import pytest

from regret_envs import Game, GroupGame
from regret_envs.games.known_words import seat_words
from regret_envs.specs.build import make_game
from regret_envs.store.records import GameRecord


def stored(game, seat=0):
    """Under a name that says nothing."""
    return seat_words(GameRecord.of(make_game(game)).game("x"), seat)


@pytest.mark.parametrize(
    ("game", "seat", "moves", "rule", "sentence"),
    [
        (
            "public-goods,players=3,endowment=10,multiplier=2.1",
            2,
            (1, 3),
            "each of the 3 players gets 10 points",
            "gave 5 of its 10 points, and the others gave 15 in all. The pot of 20 became 42, or 14 each. "
            "With the 5 that it kept, the agent got 19 points.",
        ),
        (
            "trust,endowment=8,step=4,multiplier=2.5",
            0,
            (1, 3),
            "multiplied by 2.5",
            "sent 4 of its 8 points, which became 10. The other returned 75% of that, which is 7.5, "
            "so the agent got 11.5 points and the other 2.5.",
        ),
        (
            "trust",
            1,
            (1, 2),
            "the agent, who is the receiver",
            "The other sent 4 of its 10 points, which became 12. The agent returned 25% of that, which is 3, "
            "so the agent got 9 points and the other 9.",
        ),
        (
            "ultimatum,pie=1,step=0.1",
            0,
            (3, 1),
            "The agent, who is the proposer",
            "offered 0.3 of the 1 points, and the other accepted that, so the agent got 0.7 points",
        ),
        ("ultimatum,pie=10,step=10", 1, (0, 1), "10 points to share", "and the agent rejected that"),
        (
            "volunteer,cost=3",
            0,
            (1, 0),
            "pays 3 points",
            "and none of the others volunteered, so the agent got 7",
        ),
        (
            "chicken,swap=rows",
            1,
            (1, 0),
            "C is to swerve",
            "played D, and the other played D, so the agent got 0",
        ),
        (
            "stag-hunt,sequential=true",
            1,
            (1, 0),
            "the other player moves first",
            "The other played C, and the agent answered D",
        ),
        (
            Game([[1, 2]], [[3, 4]], labels=(["go"], ["a", "b"])),
            1,
            (1, 0),
            "both players move at once",
            "played b, and the other played go, so the agent got 4 points and the other 2.",
        ),
        (
            GroupGame([[0, 1, 9], [6, 6, 6]], 3, labels=["hunt", "gather"]),
            0,
            (0, 2),
            "hunt as 0, gather as 1",
            "played hunt, and the others' total was 2, so the agent got 9 points.",
        ),
    ],
)
def test_rules_and_a_round(game, seat, moves, rule, sentence):
    words = stored(game, seat)
    assert rule in words.rules
    assert sentence in words.sentence(*moves)


def test_a_table_that_only_looks_like_a_known_game_does_not_get_its_rules():
    trust, goods = make_game("trust"), make_game("public-goods,players=2,endowment=2,step=1")
    assert (
        "sender"
        not in stored(Game(trust.row_payoffs + 1, trust.column_payoffs, "trust", trust.labels, True)).rules
    )
    assert "pot" not in stored(GroupGame(goods.row_payoffs**2, 2, "public-goods")).rules
    assert "cooperate" not in stored(Game([[3, 0], [2, 1]], name="prisoners-dilemma")).rules


def hands(game):
    """For each finished hand and seat, the words of its last decision."""
    pytest.importorskip("pyspiel")
    tree = (game := make_game(game)).tree
    for last in (tree.first_child[:-1] == tree.first_child[1:]).nonzero()[0].tolist():
        for seat in (0, 1):
            decision = [each for each in [0, *tree.path(last)] if tree.mover[each] == seat][-1]
            words, move = (
                seat_words(game, seat).at(decision, last, None),
                tree.path(last)[len(tree.path(decision))],
            )
            yield (
                words,
                words.sentence(tree.move[move], words.side.y_of_history[decision]),
                tree.returns[last, seat],
            )


@pytest.mark.parametrize("game", ["kuhn-poker", "leduc-poker"])
def test_the_pot_that_a_hand_tells_agrees_with_the_chips_that_change_hands(game):
    checked = 0
    for words, sentence, won in hands(game):
        assert (
            sentence.endswith("split the pot.")
            if not won
            else f"{'won' if won > 0 else 'lost'} {abs(won):g} chip" in sentence
        )
        if owed := re.search(r"The pot is (\d+), and it costs (\d+) to call", words.seen()):
            pot, to_call = map(int, owed.groups())
            if "the agent folded" in sentence:
                assert won == -(pot - to_call) / 2
            elif "the agent called" in sentence:
                assert abs(won) in (0, (pot + to_call) / 2)
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("game", ["liars-dice,sides=2", "openspiel,game=kuhn_poker"])
def test_other_games_of_turns_tell_their_result_and_name_what_is_hidden(game):
    for words, sentence, won in hands(game):
        assert f"the agent got {won:g} point" in sentence
        assert len(set(filter(None, words.replies))) == 2
