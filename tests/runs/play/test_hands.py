import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from support.common import played
from support.poker import STYLES

import regret_envs
from regret_envs import DoesNotFit, exploitability, make_game, tabulate
from regret_envs.agents import Decision, make_agent
from regret_envs.games.worth import told_the_pool
from regret_envs.specs import registry

SHARES = [f"{name}_share" for name in ("belief", "action", "unknown")]


@pytest.fixture
def run(tmp_path):
    def played(**settings):
        usual = {"games": "leduc-poker", "seats": [0, 1], "opponents": STYLES, "episodes": 20}
        return regret_envs.run(
            **usual | settings, out=tmp_path / str(len(list(tmp_path.iterdir()))), report=False
        )

    return played


class Planted:
    """Is told one opponent, and works out the true table from that."""

    def __init__(self, fault):
        self.fault = fault

    def act(self, view):
        return self.act_batch([view])[0]

    def act_batch(self, views):
        game, seat = views[0].game, views[0].seat
        side, pool = game.side(seat), views[0].pool[0]
        if self.fault == "ignores the description":
            pool = tabulate(STYLES, game, 1 - seat)
        worth, answers = told_the_pool(side, pool, 20, 1.0), []
        for view in views:
            known, legal = view.information_set, side.legal[view.information_set]
            belief = worth.prediction(known)
            if self.fault == "ignores the bets":
                belief = side.tree.luck[side.histories[known]] * side.possible[known]
                belief /= belief.sum()
            policy = np.eye(3)[(worth.payoffs(0, known) @ belief).argmax()]
            if self.fault == "slips":
                policy = 0.8 * policy + 0.2 * legal / legal.sum()
            answers.append(Decision(policy, belief[side.possible[known]]))
        return answers


@pytest.mark.slow
def test_planted_agents_get_their_scores_and_shares(run):
    expected = {
        "ignores the bets": [0.87, 1, 0, 0],
        "slips": [0.75, 0, 1, 0],
        "ignores the description": [0.84, 0.25, 0, 0.75],
    }
    agents = {fault: Planted(fault) for fault in expected} | {"nash": "nash"}
    board = run(agents=agents, told="opponent", episodes=300).leaderboard.set_index("agent")
    for fault, (score, *shares) in expected.items():
        assert board.score[fault] == pytest.approx(score, abs=0.03)
        assert board.loc[fault, SHARES].tolist() == pytest.approx(shares, abs=0.1)
    assert board.score["nash"] == pytest.approx(0.4, abs=0.1)


@pytest.mark.slow
def test_the_baselines_take_their_places_and_a_rule_that_ignores_its_card_does_badly(run):
    blind = ["caller", "raiser", "constant,action=0"]
    results = run(
        games=["kuhn-poker", "leduc-poker"],
        agents=[*blind, "honest", "never-probes"],
        told="pool",
        baselines=True,
        episodes=100,
    )
    board = results.leaderboard.set_index("agent")
    assert board.score["bayes-optimal"] == 1
    assert board.score_low["random"] < 0 < board.score_high["random"]
    assert board.score["best-constant"] < board.score["bayes-greedy"] < board.score["never-probes"] <= 1
    assert board.score[blind].max() < 0.7
    assert board.score["honest"] == pytest.approx(0.9, abs=0.03)  # the manual warns of this shortcut
    assert board.action_share["random"] == pytest.approx(1)
    rows = results.rounds
    assert rows.regret.equals(rows.lookahead_regret)
    assert (rows.regret <= rows.tight_bound + 1e-9).all()


@pytest.mark.parametrize("game", ["leduc-poker", "liars-dice", "openspiel,game=nim(pile_sizes=1;2)"])
def test_regrets_and_returns_of_a_run_estimate_the_exact_values(run, game):
    summary = run(games=game, agents="random", opponents="nash,noise=0.3", episodes=1500).summary
    for seat, row in summary.set_index("seat").iterrows():
        exact = exploitability(game, *["random", "nash,noise=0.3"][:: 1 - 2 * seat])
        for name, value in (("regret", exact.gaps[seat]), ("return", exact.returns[seat])):
            assert abs(row[name] - value) <= row[f"{name}_high"] - row[f"{name}_low"] + 1e-12


def test_two_agents_get_the_same_cards(run):
    rows = run(agents=["caller", "raiser"], opponents="caller", seats=0).rounds
    boards = rows[rows.information.str.contains("Public")].drop_duplicates(["agent", "episode"])
    cards = boards.information.str.extract(r"Private: (\d).*Public: (\d)").assign(
        other=boards.opponent_action
    )
    first, second = (cards[boards.agent == name].to_numpy().tolist() for name in ("caller", "raiser"))
    assert first == second
    assert len(first) == 20
    assert len(set(map(tuple, first))) > 8


class Spy:
    def __init__(self):
        self.views = []

    def __deepcopy__(self, memo):
        return self

    def act(self, view):
        self.views.append(view)
        policy = np.isin(range(view.game.side(view.seat).actions), view.legal)
        return Decision(policy / policy.sum(), np.ones(len(view.hidden)) / len(view.hidden))


@pytest.mark.parametrize(
    "game", ["kuhn-poker", "leduc-poker", "liars-dice,sides=3", "openspiel,game=kuhn_poker"]
)
@pytest.mark.slow
def test_no_view_differs_between_two_histories_of_an_information_set(run, game):
    rows = run(games=game, agents={"spy": (spy := Spy())}, opponents="random", episodes=200).rounds
    assert (rows.groupby(["seat", "information"]).history.nunique() > 1).sum() >= 12
    seen = {}
    for view in spy.views:
        facts = repr([getattr(view, each.name) for each in fields(view) if each.name != "seed"])
        assert seen.setdefault((view.seat, view.information), facts) == facts


def test_a_forced_move_is_a_row_of_zeros_and_nobody_is_asked(run):
    rows = run(games="liars-dice,sides=2", agents={"spy": (spy := Spy())}, opponents="random").rounds
    forced = rows[rows.policy.map(max) == 1]
    assert len(forced) == len(rows) - len(spy.views) > 0
    numbers = [
        "regret",
        "bound",
        "lipschitz",
        "prediction_error",
        "belief_regret",
        "policy_mismatch",
        "cause",
    ]
    assert (forced[numbers] == 0).all(axis=None)


def test_a_hand_in_which_the_seat_never_moves_counts_in_the_mean(run):
    """The first player takes one stone, and wins, or both, and loses at once."""
    results = run(
        games="openspiel,game=nim(pile_sizes=2;0)", agents="random", opponents="random", seats=1, episodes=400
    )
    (row,) = results.summary.to_dict("records")
    assert (row["episodes"], row["regret"]) == (400, 0)
    assert row["return"] == pytest.approx(0, abs=0.15)


def test_a_card_that_is_ruled_out_is_not_shown_and_is_stored_as_0(run):
    rows = run(games="kuhn-poker", agents={"spy": (spy := Spy())}, opponents="honest", seats=1).rounds
    assert {view.hidden for view in spy.views if view.information[0] == "1"} == {("jack", "king")}
    assert rows[rows.information.str[0] == "1"].belief.map(tuple).unique().tolist() == [(0.5, 0, 0.5)]


class Folder:
    def act(self, view):
        return Decision([1, 0, 0])


def test_an_illegal_move_stops_the_agent_with_the_reason(run):
    with pytest.warns(UserWarning, match="folder was stopped: .* action 0, which is not legal"):
        run(agents={"folder": Folder(), "caller": "caller"}, seats=0, opponents="caller")


class Remembering(Spy):
    rounds_remembered = 1


def test_against_a_policy_regret_is_known_only_if_it_can_be_tabulated(run):
    opponents = {"plain": Spy(), "tabulated": Remembering(), "random": "random"}
    summary = run(agents="honest", opponents=opponents, seats=1).summary
    summary = summary[summary.role == "agent"].set_index("opponent")
    assert np.isnan(summary.regret["plain"])
    assert summary.regret["tabulated"] == pytest.approx(summary.regret["random"])
    assert summary["return"].nunique() == 1


def test_a_tournament_gives_exploitability(tmp_path):
    results = regret_envs.tournament(
        games="kuhn-poker", agents=["nash", "random"], out=tmp_path, report=False
    )
    found = results.exploitability.groupby("agent").nash_conv.mean()
    assert found.to_dict() == pytest.approx({"nash": 0, "random": 11 / 12})


def test_every_built_in_player_plays_poker_or_says_that_it_does_not_fit():
    playing, needs_options = (
        set(),
        {"constant", "curve", "offer", "pool", "equaliser", "memory-one", "pattern"},
    )
    agents = ["oracle", "bayes-optimal", "fictitious-play", "hedge", "regret-matching", "thompson"]
    for spec in [*registry.STRATEGIES.keys() - needs_options, *agents, "guard,agent=nash,budget=1"]:
        try:
            make_agent(spec, "kuhn-poker")
        except DoesNotFit:
            continue
        playing.add(spec)
    assert playing == {"random", "nash", "oracle", "bayes-optimal", *(each.split(",")[0] for each in STYLES)}


@pytest.mark.parametrize("setting", [{"rounds": 5}, {"continuation": 0.5}, {"talk": 1}, {"confidence": 0.5}])
def test_what_belongs_to_repeated_games_is_refused(run, setting):
    with pytest.raises(ValueError, match=f"{min(setting)}.*repeated game"):
        run(agents="nash", **setting)


def test_poker_and_a_repeated_game_share_a_run(run):
    results = run(games=["leduc-poker", "chicken"], agents="random", opponents="random", rounds=2)
    assert results.rounds.groupby("game")["round"].max().to_dict() == {"chicken": 1, "leduc-poker": 3}
    assert results.by_round.groupby("game")["round"].nunique().to_dict() == {"chicken": 2, "leduc-poker": 4}


def test_a_strategy_stays_in_its_own_seat():
    with pytest.raises(DoesNotFit, match="made for seat 1"):
        exploitability("kuhn-poker", *[tabulate("honest", make_game("kuhn-poker"), seat=1)] * 2)


@pytest.mark.slow
def test_a_folder_opens_and_reports_without_openspiel(tmp_path):
    settings = {"games": "leduc-poker", "agents": "nash", "opponents": STYLES[:2], "told": "pool"}
    score = regret_envs.run(**settings, max_figures=0, out=tmp_path, report=False).leaderboard.score[0]
    code = (
        "import sys; sys.modules['pyspiel'] = sys.modules['open_spiel'] = None; import regret_envs as r; "
        "r.write_report(sys.argv[1]); print(r.load(sys.argv[1]).leaderboard.score[0])"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True
    )
    assert float(printed.stdout) == score
    assert (tmp_path / "report.html").exists()


def test_returns_that_cancel_over_the_two_seats_still_leave_an_interval():
    """Both seats get one deal, and a player that never bets often wins in one what it loses in the other."""
    grid = {"games": "kuhn-poker", "agents": "constant,action=0", "opponents": "honest,noise=0.1"}
    rows = [
        played(f"run{seed}", **grid, seats=[0, 1], episodes=10, seed=seed).leaderboard.iloc[0]
        for seed in range(6)
    ]
    assert any(row["return"] == 0 for row in rows)
    assert all(row.return_low < -0.1 < row.return_high for row in rows)
