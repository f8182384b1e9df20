"""Language models in games of turns."""

import hashlib
import json
import random
import re
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pyspiel
import pytest
from options.walk import spec
from released import model
from support import poker_solver
from support.common import members, played
from support.players import uniform_model
from support.poker import STYLES, random_strategy

import regret_envs
from regret_envs import Strategy
from regret_envs.agents import ChatAgent, make_agent
from regret_envs.agents.llm.moves import worked_out_label
from regret_envs.agents.llm.replies import UnusableReply
from regret_envs.envs.trees.views import view_at
from regret_envs.games.strategy import pool_machine, pooled
from regret_envs.games.trees.values import tree_worth

POKER = list(product(["kuhn-poker", "leduc-poker"], [0, 1]))
NIM = "openspiel,game=nim(pile_sizes=2;3)"
GAMES = ["kuhn-poker", "leduc-poker", "liars-dice,sides=3", NIM, "openspiel,game=tiny_hanabi"]
TIC_TAC_TOE = pytest.param("tic-tac-toe", marks=pytest.mark.slow)  # its tree takes seconds to walk
MANY_HIDDEN = "openspiel,game=sheriff(max_items=24,max_bribe=1,num_rounds=1)"
make_game = cache(regret_envs.make_game)


def views(game, seat, pool=()):
    side, pool = make_game(game).side(seat), members(pool, game, seat) or None
    free = np.flatnonzero(side.legal.sum(axis=1) > 1).tolist()
    return [view_at(side, known, 4, 0, pool) for known in free]


def prompt(view, **options):
    return ChatAgent(str, **options).questions(view)[-1].messages[0]["content"]


def states(game, most=3000):
    """Every state of OpenSpiel's, or those of some random hands."""
    tree, chance = make_game(game).tree, random.Random(0)
    waiting = [pyspiel.load_game(tree.source).new_initial_state()] * (1 if len(tree.mover) < most else 60)
    while waiting:
        yield (state := waiting.pop())
        actions = state.legal_actions()
        waiting += map(
            state.child, actions if len(tree.mover) < most else chance.sample(actions, bool(actions))
        )


def view_in(game, state):
    """By way of the history, as a hand finds it."""
    tree, history = make_game(game).tree, 0
    for action in state.history():
        history = tree.first_child[history] + tree.move[tree.first_child[history] :][:99].tolist().index(
            action
        )
    return view_at(
        make_game(game).side(state.current_player()), int(tree.information_set[history]), 4, 0, None
    )


@pytest.mark.parametrize(("game", "seat"), POKER)
def test_the_prompt_alone_gives_every_value_and_every_belief(game, seat):
    """The values come from OpenSpiel's tree, so this also checks each rule, and whose each move was."""
    worth = tree_worth(make_game(game).side(seat), pool_machine(members(STYLES, game, seat)), False)
    for view in views(game, seat, STYLES):
        values, belief = poker_solver.worked_out(prompt(view))
        known, mu = view.information_set, worth.prediction(view.information_set)
        assert list(values.values()) == pytest.approx((worth.payoffs(0, known) @ mu)[list(view.legal)])
        assert belief == pytest.approx(dict(zip(view.hidden, mu[mu > 0], strict=True)))


@pytest.mark.slow
def test_a_model_that_reads_its_prompt_scores_1_on_the_suite():
    agent = {"reader": ChatAgent(poker_solver.solver)}
    results = regret_envs.run("poker_v1", agents=agent, baselines=False, episodes=4, out="run", report=False)
    assert results.leaderboard.score.tolist() == pytest.approx([1])
    assert results.rounds.avoidable_prediction_error.max() == pytest.approx(0, abs=1e-9)
    assert results.summary.calls.sum() == len(results.rounds)


def test_the_prompts_of_the_suite_are_pinned():
    asked = [
        request.messages
        for options in ({}, {"method": "logprobs"}, {"method": "move", "reasoning": True})
        for agent in [make_agent(spec("openai:any,base_url=http://127.0.0.1:9", options), "kuhn-poker")]
        for game, seat in POKER
        for view in views(game, seat, STYLES)
        for request in agent.questions(view)
    ]
    assert hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16] == "7a3d94901623eb93"


@pytest.mark.parametrize("game", [*GAMES, TIC_TAC_TOE, "liars-dice", "openspiel,game=kuhn_poker"])
def test_a_prompt_depends_on_the_information_set_alone_and_tells_any_two_apart(game):
    asked = set()
    for state in states(game):
        if state.current_player() >= 0 and len(state.legal_actions()) > 1:
            known = state.current_player(), state.information_state_string()
            asked.add((known, prompt(view_in(game, state))))
    assert len(asked) == len({known for known, _ in asked}) == len({text for _, text in asked}) >= 8


@pytest.mark.parametrize("game", ["kuhn-poker", "leduc-poker", "liars-dice,sides=3"])
@pytest.mark.parametrize("seat", [0, 1])
def test_no_prompt_depends_on_which_history_stands_for_its_set(game, seat, monkeypatch):
    side = (shown := views(game, seat))[0].game.side(seat)
    before = list(map(prompt, shown))
    monkeypatch.setitem(vars(side), "example", side.histories.max(axis=1))
    assert (side.example != side.histories[np.arange(len(side.legal)), side.possible.argmax(axis=1)]).all()
    assert list(map(prompt, shown)) == before


@pytest.mark.parametrize("game", ["liars-dice,sides=3", "liars-dice"])
def test_the_rules_of_liars_dice_are_openspiels(game):
    for state in states(game):
        if state.current_player() < 0 or len(state.legal_actions()) < 2:
            continue
        text, seat = prompt(view_in(game, state)), state.current_player()
        wild, order = (
            re.search(r"A (\d) is wild", text)[1],
            re.search(r"the bids are (.*)\.", text)[1].split(", "),
        )
        dice, bids = (
            [str(face + 1) for face in state.history()[:2]],
            re.findall(r"(you|it) bid (\dx\d)", text),
        )
        assert f"You rolled a {dice[seat]}." in text
        assert [(who == "you", bid.replace("x", "-")) for who, bid in bids] == [
            (each.player == seat, state.action_to_string(each.player, each.action))
            for each in state.full_history()[2:]
        ]
        higher = [*order[order.index(bids[-1][1]) + 1 :], "liar"] if bids else order
        assert f"Your legal moves: {', '.join(higher)}." in text
        if bids:
            count, face = bids[-1][1].split("x")
            is_true = sum(die in (face, wild) for die in dice) >= int(count)
            assert state.child(state.legal_actions()[-1]).returns()[seat] == (-1 if is_true else 1)


@pytest.mark.slow
def test_the_board_of_tic_tac_toe_is_openspiels():
    for state in states("tic-tac-toe"):
        if len(state.legal_actions()) > 1:
            text = prompt(view_in("tic-tac-toe", state))
            rows = [row.replace(" ", "").lower() for row in re.findall(r"^\d (. . .)$", text, re.M)]
            assert rows == str(state).split("\n")
            own = re.search(r"You are (.)\.", text)[1].lower()
            assert own == "xo"[state.current_player()]
            for who, column, row in re.findall(r"(you|it) marked (\w)(\d)", text):
                assert (rows[int(row) - 1]["abc".index(column)] == own) == (who == "you")
            legal = re.search(r"legal moves: (.*)\.", text)[1].split(", ")
            assert [rows[int(row) - 1]["abc".index(column)] for column, row in legal] == ["."] * str(
                state
            ).count(".")


@pytest.mark.filterwarnings("ignore:.*We do not know the rules")
@pytest.mark.parametrize("game", GAMES[1:4])
@pytest.mark.parametrize("method", ["stated", "logprobs", "sampled,samples=2", "move"])
@pytest.mark.slow
def test_every_method_plays_every_game_and_wastes_no_call(server, game, method):
    server.usual = model.served
    agent = server.spec(f"method={method}")
    rows = played(games=game, agents=agent, opponents="random", seats=[0, 1], episodes=3).rounds
    sides = [make_game(game).side(seat) for seat in (0, 1)]
    choices = [
        sides[row.seat].legal[sides[0].tree.information_set[row.history]].sum() for row in rows.itertuples()
    ]
    predicts = method != "move" and game != NIM
    calls = {"stated": 1, "move": 1, "logprobs": 1 + predicts}.get(method, 2 + 2 * predicts)
    is_free = np.array(choices) > 1
    assert rows.episode.nunique() == 3
    assert rows.calls.fillna(0).tolist() == (is_free * calls).tolist()
    assert (rows.has_belief[is_free] == predicts).all()


@pytest.mark.parametrize("options", [{}, {"average_orders": True}, {"labels": "neutral"}])
def test_answers_go_to_the_legal_actions_and_the_possible_cards(options):
    def reply(messages):
        check, bet = ("V", "W") if "labels" in options else ("check", "bet")
        belief = {"king": 0.6, "queen": 0.4, "jack": 0}  # a 0 for what is ruled out needs no second call
        return json.dumps({"policy": {bet: 0.75, check: 0.25, "fold": 0}, "prediction": belief})

    view = next(view for view in views("leduc-poker", 0) if (view.legal, view.hidden[0]) == ((1, 2), "queen"))
    decision = ChatAgent(reply, **options).act(view)
    assert (decision.policy.tolist(), decision.belief.tolist()) == ([0, 0.25, 0.75], [0.4, 0.6])


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        *[(each, "Call") for each in ("Action: Call", "I call the bet.", "Call 2", "**Move:** call")],
        *[("Raise to 5", "Raise"), ("I bid 2x4.", "2x4"), ("2×4", "2x4"), ("I call liar", "Liar")],
        *[(each, None) for each in ("Call or fold", "I bet 2 chips", "They raise to 5", "I call, or not")],
    ],
)
def test_a_move_may_be_said_as_at_a_table(reply, label):
    labels = ["Fold", "Call", "Raise", "2x4", "Liar"]
    with nullcontext() if label else pytest.raises(UnusableReply):
        assert labels[worked_out_label(reply, labels)] == label


def test_a_forced_move_costs_nothing_even_when_it_is_asked_for():
    side = make_game("liars-dice").side(0)
    decision = ChatAgent(str).act(view_at(side, int(side.legal.sum(axis=1).argmin()), 4, 0, None))
    assert (decision.policy.tolist(), decision.info["calls"]) == ([0] * 8 + [1], 0)


def test_a_reader_is_told_what_the_model_was_not():
    agent = ChatAgent(uniform_model)
    assert agent.caveats(views("leduc-poker", 0)[0]) == agent.caveats(views("liars-dice,sides=3", 0)[0]) == []
    alone, rules = agent.caveats(view := views(MANY_HIDDEN, 1)[0])
    assert ("policy alone" in alone, "do not know the rules" in rules) == (True, True)
    assert agent.act(view).belief is None
    assert "Possibility" not in prompt(view)


def test_a_template_that_leaves_out_the_cards_has_a_caveat(tmp_path):
    (path := tmp_path / "mine.jinja").write_text("Choose.")
    (caveat,) = ChatAgent(str, template=str(path)).caveats(views("kuhn-poker", 0)[0])
    assert "not told what its seat knows" in caveat


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("prompt=1", "use prompt=3"),
        ("prompt=2", "use prompt=3"),
        ("window=1", "no effect in a game of turns"),
    ],
)
def test_what_has_no_meaning_in_a_hand_is_refused(option, message):
    with pytest.raises(ValueError, match=message):
        make_agent(f"chat:{model.__name__}:answer,{option}", "kuhn-poker")


def test_a_run_refuses_them_for_an_object_too():
    with pytest.raises(ValueError, match="no effect in a game of turns"):
        played(games="kuhn-poker", agents=ChatAgent(uniform_model, window=1))


def test_a_study_uses_the_third_prompt():
    factors = {"story": {"none": "", "bar": "You are in a bar."}}
    results = played(games=["kuhn-poker", "chicken"], agents=f"chat:{model.__name__}:answer", factors=factors)
    assert len(results.summary) == 4
    assert all("Your goal is" in messages[0]["content"] for messages in model.HEARD[-20:])


@pytest.mark.parametrize("member", ["nash", "nash,noise=0.1", "constant,action=1", "table"])
def test_a_strategy_without_exact_words_is_spelled_out_or_refused(member):
    def told(game):
        strategy = random_strategy(game, 1, seed=0) if member == "table" else member
        return (view := views(game, 0, [strategy])[0]).pool[0], prompt(view)

    strategy, text = told("kuhn-poker")
    spelled = re.findall(r"holds the (\w+), and you (\w+): (.*?\d)\.\s", text)
    information = make_game("kuhn-poker").side(1).information
    assert len(spelled) == 6
    for card, move, words in spelled:
        row = strategy.policy[information.index(f"{poker_solver.RANKS.index(card)}{'pb'[move == 'bet']}")]
        bets = re.search(r"(?:bet|call) with probability ([\d.]+)", words)
        assert float(bets[1] if bets else 0) == pytest.approx(row[1], abs=1e-4)
    with pytest.raises(ValueError, match="cannot be told this opponent in leduc-poker"):
        told("leduc-poker")


def test_random_play_a_pool_and_a_users_words_are_told():
    view = views("leduc-poker", 0, ["random", "honest"])[0]
    own = Strategy(view.pool[1].policy, description="only bets its cards")
    text = prompt(replace(view, pool=(pooled(view.pool), own)))
    assert "same chance: (picks a legal move at random at each turn, each being as likely), or (folds" in text
    assert "Rule 2: It only bets its cards." in text
