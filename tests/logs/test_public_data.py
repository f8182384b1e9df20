"""Audits of other people's recordings, against totals that were worked out separately."""

import pytest
from support.common import public_data, stored_rows

import regret_envs

COLUMNS = {"action": "answer1", "opponent_action": "answer2", "agent": "player1", "opponent": "player2"}


@pytest.mark.slow
def test_the_recorded_matches_of_akata_and_others(cli):
    columns = ",".join(f"{key}={name}" for key, name in COLUMNS.items())
    command = "audit", public_data("akata/experiment_pd.csv"), "--payoffs", "8,0;10,5", "--labels", "J,F"
    status, out, _ = cli(
        *command, "--columns", f"{columns},reward=points1,opponent_reward=points2", "--out", "run"
    )
    first = stored_rows("run").query("seat == 0")
    assert (status, first.regret.sum(), first.regret[first.agent == "act_gpt4"].sum()) == (0, 1253, 109)
    assert first.episode.nunique() == 64
    assert "1,253" in out


@pytest.mark.slow
def test_the_recorded_tournament_of_hcss(cli):
    columns = "action=agent1_move,opponent_action=agent2_move,agent=agent1,opponent=agent2"
    log = public_data("hcss/evolutionary_shadow25_phase1.csv")
    cli("audit", log, "--game", "prisoners-dilemma", "--columns", columns, "--out", "run")
    assert stored_rows("run").groupby("seat").regret.agg(["sum", "size"]).to_numpy().tolist() == [
        [2101, 1543],
        [2179, 1543],
    ]


def test_the_recorded_thresholds_of_mei_and_others(cli):
    flags = "--game ultimatum,pie=100,step=1 --columns action=propose,threshold=accept --no-report"
    flags += " --where Round=1 --where propose>=0 --where accept>=0"
    out = cli("audit", public_data("mei/ultimatum_strategy.csv"), *flags.split())[1]
    table = [line.split() for line in out.splitlines() if line.count("%") == 2 and "±" not in line][:11]
    shares = [4.9, 19.7, 26.5, 39.3, 59.7, 92, 96.2, 97.4, 98, 98.4, 100]
    assert ("5,993 rounds" in out, [float(row[-2][:-1]) for row in table]) == (True, shares)
    assert (table[5][:2], table[5][-1]) == (["50", "(best)"], "45.98")


def test_the_recorded_beliefs_in_rock_paper_scissors():
    log, where = public_data("rps/rps_beliefs.csv"), {"belief!=": "", "opponent_policy!=": ""}
    rows = regret_envs.audit(log, labels="RPS", where=where, report=False).rounds
    assert rows.groupby("agent")[["regret", "belief_regret"]].sum().round(2).to_numpy().tolist() == [
        [3021.75, 3021.75],
        [4600.2, 4940.2],
        [9224.2, 9230.15],
        [10149, 10167.7],
        [14233.25, 14236.65],
    ]


@pytest.mark.parametrize(
    ("game", "table", "totals"),
    [("stag-hunt", "8,0;6,4", [1738, 1112]), ("prisoner-dilemma", "6,0;10,2", [3216, 3056])],
)
def test_the_recorded_matches_of_fairgame(game, table, totals):
    results = regret_envs.audit(
        public_data("fairgame/all_results_en.csv"),
        f'matrix,payoffs="{table}"',
        columns={
            "action": "agent1_strategies",
            "opponent_action": "agent2_strategies",
            "reward": "agent1_scores",
        },
        labels=["OptionA", "OptionB"],
        where={"game": game, "payoff_type": "conventional"},
        costs=game == "prisoner-dilemma",
        report=False,
    )
    assert results.rounds.groupby("seat").regret.sum().tolist() == totals
