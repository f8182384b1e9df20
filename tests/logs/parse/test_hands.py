"""Reading hands, however they are written."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from support.logs import audited

from regret_envs import make_game

KUHN, LEDUC, DICE, SQUARES = "kuhn-poker", "leduc-poker", "liars-dice", "tic-tac-toe"
NIM = "openspiel,game=nim(pile_sizes=1;2)"
slow = partial(pytest.param, marks=pytest.mark.slow)  # a large game takes seconds to load


def story(game, cards, actions, **options):
    """The hand, as the game names its deals and moves."""
    Path("log.jsonl").write_text(json.dumps({"cards": cards, "actions": actions}))
    (last,) = set(audited(None, name="log.jsonl", game=game, **options).rounds.last_history)
    game = make_game(game)
    return " ".join(filter(None, map(game.move_name, game.tree.path(last))))


@pytest.mark.parametrize(
    ("cards", "actions"),
    [
        ("K J Q", "check bet call bet raise fold"),
        ("KJQ", "kbc/brf"),
        ("KJQ", "check bet call / brf"),
        ("king, jack, queen", "Check, Bet, Call | Bet, Raise, Fold"),
        ("KsJhQs", "crc rrf"),
        ("K♠\ufe0f J♥ / Q♠", "xrcrrf"),
        ("['SK', 'HJ', 'HQ']", [["checks", "bets", "calls"], ["bets", "re-raise", "folds"]]),
        ("King of Spades; Jack of Hearts; Queen of Spades", "pass -> bet -> call -> bet -> raise -> fold"),
        ([5, 0, 2], [1, 2, 1, 2, 2, 0]),
        ("[4.0 1.0 3.0]", "121/220"),
        (["Chance outcome:4", "Chance outcome:0", "Chance outcome:3"], "Call Raise Call Raise Raise Fold"),
        ("K-J-Q", "check/bet/call/bet/raise/fold"),
        ("Ks|Jh/Qh", "[check] [bet] [call] [bet] [raise] [fold]"),
        (["K", "J", "Q"], [1, 2, 1, 2, 2, 0, -1, -1]),
    ],
)
def test_a_hand_of_leduc_is_the_same_however_it_is_written(cards, actions):
    assert story(LEDUC, cards, actions) == "king jack check bet call queen bet raise fold"


@pytest.mark.parametrize(
    ("game", "cards", "actions", "options", "expected"),
    [
        (KUHN, "2 1", "pbp", {}, "king queen check bet fold"),
        (KUHN, ["Deal:0", "Deal:1"], ["Bet", "Bet"], {}, "jack queen bet call"),
        (KUHN, "01", "011", {}, "jack queen check bet call"),
        (KUHN, "JQ", "crc", {}, "jack queen check bet call"),
        (KUHN, "As Qs", "bc", {"card_labels": "QKA"}, "king jack bet call"),
        (KUHN, "1 2", "in out", {"card_labels": [1, 2, 3], "labels": ["out", "in"]}, "jack queen bet fold"),
        (LEDUC, "ACB", "bet fold.", {"card_labels": "ABC"}, "jack king bet fold"),
        (LEDUC, "K J Q", "bet fold", {}, "king jack bet fold"),
        (LEDUC, ["K", "J", None], "bet fold /", {}, "king jack bet fold"),
        (LEDUC, [4, 0, -10000], [2, 0], {}, "king jack bet fold"),
        (LEDUC, [0, 0], "rf", {}, "jack jack bet fold"),
        (LEDUC, [2, 1], "rf", {"card_labels": "012"}, "king queen bet fold"),
        (LEDUC, [2, 1], "rf", {"card_labels": "012345"}, "queen jack bet fold"),
        (
            LEDUC,
            "",
            [5, 0, 1, 1, 2, 2, 0],
            {"columns": {"cards": ""}},
            "king jack check check queen bet fold",
        ),
        (DICE, "4 1", "1x2 2x4 liar", {}, "4 1 1x2 2x4 liar"),
        (DICE, [3, 0], [1, 7, 8], {}, "4 1 1x2 2x4 liar"),
        (DICE, ["Roll 2", "Roll 3"], "1-2 2-4 Liar", {}, "2 3 1x2 2x4 liar"),
        slow(SQUARES, "", "a1 b1 a2 b2 a3", {}, "a1 b1 a2 b2 a3"),
        slow(SQUARES, None, "x(0,0) o(0,1) x(1,0) o(1,1) x(2,0)", {}, "a1 b1 a2 b2 a3"),
        slow(SQUARES, "", "12457", {"labels": "123456789"}, "a1 b1 a2 b2 a3"),
        (NIM, "", ["pile:2, take:2;", "pile:1, take:1;"], {}, "pile:2, take:2; pile:1, take:1;"),
        ("openspiel,game=nim(pile_sizes=2;0)", "", [2], {}, "pile:1, take:2;"),
    ],
)
def test_each_game_has_its_words(game, cards, actions, options, expected):
    assert story(game, cards, actions, **options) == expected


@pytest.mark.parametrize(
    ("game", "cards", "actions", "cause"),
    [
        (KUHN, "K Q", "bet check", "actions: 'check' cannot come after king, queen, bet: the second seat"),
        (KUHN, "K Q", "call call", "'call' cannot come after king, queen: .* can play check or bet"),
        (KUHN, "K Q", "fold check", "'fold' cannot come after"),
        (KUHN, "K Q", "bet raise", "'raise' cannot come after"),
        (LEDUC, "K Q", "bet bet fold", "'bet' cannot come after"),
        (LEDUC, "K Q", "rrrf", "'r' cannot come after .* fold or call"),
        (KUHN, "K K", "bet call", "cards: the deal is impossible: 'k' cannot come after king"),
        (LEDUC, "K K K", "cc/cc", "the deal is impossible"),
        (LEDUC, "K K K", "bet fold", "three cards of one rank"),
        (LEDUC, "Ks K♠", "bet fold", "is dealt twice"),
        (LEDUC, "4 4 0", "bet fold", "'4' is dealt twice"),
        (KUHN, "K Q", "check bet", "actions: the hand is not finished: the first seat is to move"),
        (KUHN, "K Q", "", "the hand is not finished"),
        (KUHN, "K Q", "bet fold check", "over after 2 moves, but 'check' follows"),
        (KUHN, "K", "bet fold", "cards: the second seat's card is missing"),
        (LEDUC, "K,,Q", "bet fold", "the second seat's card is missing"),
        (LEDUC, ["K", "?", "Q"], "bet fold", "the second seat's card is missing"),
        (LEDUC, "K Q", "cc/cc", "the board card is missing"),
        (KUHN, "K Q J", "bet fold", "it has 3 cards, and the rules deal 2"),
        (KUHN, "A K", "bet fold", "'a' cannot be read.*--card-labels"),
        (KUHN, "3 1", "bet fold", "'3' cannot be read.*--card-labels"),
        (KUHN, "K Q", "allin fold", "'allin' cannot be read. The moves are check, call"),
        (KUHN, "K Q", [None, "bet", "call"], "move 1 is missing"),
        (LEDUC, "K Q", "bet 2 fold", "it mixes 'bet' with '2'"),
        (LEDUC, "K Q J", "ck bet call", "marks a new round before move 4"),
        (LEDUC, "K Q J", "c/rc/rc", "marks a new round before move 2"),
        ("openspiel,game=kuhn_poker", "2 1", "0:Bet 1", "it mixes '0' with 'bet'"),
        (KUHN, "K Q", 10, "10 could be 010, saved as a number"),
        (KUHN, {"a": "K", "b": "Q"}, "bc", "has fields"),
        (KUHN, "K Q", "b" * 10**6, "limit for a hand"),
        slow(SQUARES, "", "a1 a1", "'a1' cannot come after a1"),
        slow(SQUARES, "K", "a1 b1 a2 b2 a3", "has no cards"),
        slow("liars-dice,sides=5", "5 1", "012", "'012' cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_hand_that_cannot_be_is_refused_with_its_row_and_cause(game, cards, actions, cause):
    with pytest.raises(ValueError, match=f"row 1, column .*{cause}"):
        story(game, cards, actions)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("game", "cards", "actions", "ways"),
    [
        (
            LEDUC,
            [2, 0],
            "rf",
            r"0,1,2 \(for jack, queen, king\); or --card-labels 0,1,2,3,4,5 \(for jack, jack,",
        ),
        (LEDUC, "10", "rf", r"0,1,2 \("),
        (LEDUC, [3, 1], "rf", "0,1,2,3,4,5 .*1,2,3"),
        (LEDUC, [3, 3], "rf", "1,2,3"),
        (DICE, [1, 2], "1x1 liar", "0,1,2,3 .*1,2,3,4"),
    ],
)
def test_numbers_that_could_be_other_cards_are_never_guessed(game, cards, actions, ways):
    with pytest.raises(ValueError, match=f"--card-labels {ways}"):
        story(game, cards, actions)


def test_the_error_names_the_first_wrong_row_under_the_numbering_that_fits_best():
    with pytest.raises(ValueError, match="row 4, column actions: the hand is not finished"):
        audited("cards,actions\n5 0,rf\n5 0,rf\n1 2,r\n9 9,rf\n", game=LEDUC)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "jsonl", "parquet"])
def test_every_format_gives_the_same_returns(suffix):
    table = pd.DataFrame(
        {
            "mine": ["K", "J"],
            "theirs": "Q",
            "board": ["Q", None],
            "early": ["rc", "crf"],
            "late": ["cc", None],
        }
    )
    name = f"log.{suffix}"
    if suffix.startswith("json"):
        table.to_json(name, orient="records", lines=suffix == "jsonl")
    else:
        getattr(table, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(name)
    columns = {"cards": ["mine", "theirs", "board"], "actions": ["early", "late"]}
    rows = audited(None, columns, name, LEDUC).rounds
    assert rows[rows.seat == 0].groupby("episode").reward.sum().tolist() == [-3, -1]


def test_rewards_are_held_to_the_rules():
    log = 'cards,actions,seat,reward\nK Q,bc,0,2\nK Q,bc,1,-2\nK Q,bf,1,"[1.0, -1.0]"\nK Q,bf,0,\n'
    assert audited(log, game=KUHN).rounds.episode.nunique() == 4
    for wrong in ("K Q,bc,1,2", 'K Q,bc,0,"[2, 2]"'):
        with pytest.raises(
            ValueError, match=r"row 6, column reward: .* 2, but the rules pay the second seat -2"
        ):
            audited(log + wrong, game=KUHN)
    with pytest.raises(ValueError, match=r"row 2, column reward: .*second seat -2"):
        audited(log, {"opponent_reward": "reward"}, game=KUHN)


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        ("hole,bets\nKQ,bc\n", {}, "--columns cards=COLUMN,actions=COLUMN"),
        ("cards,actions\nKQ,bc\n", {"game": None}, "name a game of turns"),
        ("cards,actions\nKQ,bc\n", {"columns": {"belief": "cards"}}, "key of columns for a log of hands"),
        ("cards,actions\nKQ,bc\n", {"columns": {"cards": "actions"}}, "map cards= to nothing"),
        ("cards,actions\nKQ,bc\n", {"card_labels": "KQ"}, "card_labels must be 3 distinct"),
        ("cards,actions,seat\nKQ,bc,2\n", {}, "row 2, column seat: '2' is not the agent's seat"),
    ],
)
def test_wrong_columns_and_labels_are_refused(log, options, cause):
    with pytest.raises(ValueError, match=cause):
        audited(log, **{"game": KUHN} | options)
