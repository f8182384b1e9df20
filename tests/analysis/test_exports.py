"""An exported file gives the tables of its folder, alone or merged."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support.common import played
from support.exports import assert_same_tables, through_a_file
from support.players import obliging

import regret_envs
from regret_envs import export, load
from regret_envs.agents import ChatAgent

POOL = {
    "games": ["chicken", "ultimatum,step=50"],
    "opponents": ["grim", "random,p=0.25", "threshold,least=30"],
    "told": ["pool", "opponent"],
    "rounds": 4,
    "training_seeds": [0, 1],
}
SLIPPING = "python:support.players:Fixed,policy=[0.97,0.03],belief=[0.5,0.5],label=slips"
FLAKY = "python:support.players:Flaky,every=3,label=flaky"
PRINTED = "printed,temperature=1"
LEARNER = "q-learning,steps=200"
NAMED = ("leaderboard", "summary", "episodes", "comparisons", "behaviour", "actions")


def test_a_file_and_a_folder_give_the_tables_of_one_run_of_both():
    played("there", agents=[LEARNER, "bayes-greedy"], **POOL)
    played("here", agents=[LEARNER + ",label=twin", "hedge"], **POOL)
    both = played("both", agents=[LEARNER, "bayes-greedy", LEARNER + ",label=twin", "hedge"], **POOL)
    assert both.leaderboard["score_low"].notna().all()
    assert_same_tables(load(export("there"), "here"), both)


def test_slips_failures_and_spending_travel():
    agents = [SLIPPING, FLAKY, "chat:support.players:obliging,label=model,price=[1,2]"]
    folder = played(agents=agents, opponents="grim", episodes=6, rounds=4)
    assert folder.summary["failed"].any()
    assert folder.summary["cost"].any()
    assert_same_tables(file := through_a_file("run"), folder, NAMED)
    keys = ["agent", "episode", "round", "player"]
    pd.testing.assert_frame_equal(file.failures[keys], folder.failures[keys])


@pytest.mark.parametrize(("in_the_file", "in_the_folder"), [(2, 5), (5, 2)])
def test_an_episode_that_both_hold_counts_once(in_the_file, in_the_folder):
    runs = {
        n: played(str(n), agents=[SLIPPING, FLAKY], opponents="grim", episodes=n, rounds=4) for n in (2, 5)
    }
    file = export(str(in_the_file))
    assert_same_tables(load(file, str(in_the_folder), file), runs[5], NAMED)


def test_another_seed_adds_episodes():
    for seed in (0, 1):
        played(str(seed), agents=["hedge", SLIPPING], opponents="random", seed=seed, rounds=4)
    assert_same_tables(load("0", export("1")), load("0", "1"), NAMED)


@pytest.mark.slow
def test_puzzles_give_the_same_skills():
    def run(out, agents):
        return regret_envs.run(puzzles={"pairs": 2}, agents=agents, out=out, report=False)

    run("there", ["never-probes"]), run("here", ["fictitious-play"])
    both = run("both", ["never-probes", "fictitious-play"])
    assert_same_tables(load(export("there"), "here"), both, ("leaderboard", "skills", "episodes"))


@pytest.mark.slow
def test_a_study_keeps_its_effects():
    factors = {"reasoning": [False, True], "tell_rounds": [True, False]}
    folder = played(agents={"model": ChatAgent(obliging)}, factors=factors, rounds=2)
    assert len(folder.interactions)
    assert_same_tables(through_a_file("run"), folder)


@pytest.mark.slow
def test_a_tournament_keeps_the_machines_that_it_tabulated():
    settings = {"games": "chicken", "episodes": 2, "rounds": 3, "report": False}
    folder = regret_envs.tournament(agents=[LEARNER, "tft"], out="run", **settings)
    assert LEARNER in set(folder.exploitability["agent"])
    assert_same_tables(through_a_file("run"), folder)


@pytest.mark.slow
def test_audits_of_unlike_lengths_merge_with_levels_that_change_within_a_match():
    for name, rounds in (("short", 3), ("long", 6)):
        rows = [
            {
                "match": match,
                "round": round,
                "player": "ann",
                "opponent": name,
                "action": "CD"[match * round % 2],
            }
            | {
                "opponent_action": "CD"[round // 2 % 2],
                "half": "ab"[round > 1],
                "system": f"Be {match % 2}. " * 20,
            }
            for match in range(4)
            for round in range(rounds)
        ]
        pd.DataFrame(rows).to_csv(f"{name}.csv", index=False)
        regret_envs.audit(f"{name}.csv", game="chicken", by=["half", "system"], out=name, report=False)
    assert_same_tables(load(export("short"), "long"), load("short", "long"))
    assert "Be" not in through_a_file("short").by_factor.to_csv()


@pytest.mark.slow
def test_chosen_agents_leave_no_trace_of_the_others():
    played(agents=["hedge,label=secret", "fictitious-play", FLAKY], episodes=4, rounds=4)
    file = through_a_file("run", agents=["fictitious-play", "flaky"])
    assert_same_tables(file, played("two", agents=["fictitious-play", FLAKY], episodes=4, rounds=4), NAMED)
    assert "secret" not in file._analysis.source.folders[0].header.model_dump_json()
    with pytest.raises(ValueError, match="unknown agent"):
        export("run", agents="hedge")


def test_views_that_need_the_rounds_say_whom_they_lack():
    played("there", agents="hedge"), played("here", agents="fictitious-play")
    merged = load(export("there"), "here")
    for view in ("rounds", "by_round", "calibration"):
        with pytest.warns(UserWarning, match=f"{view} needs the rounds.* of hedge"):
            assert set(getattr(merged, view)["agent"]) == {"fictitious-play"}
    with pytest.warns(UserWarning, match="a measure of your own needs the rounds"):
        board = merged.with_measures(moves=len).leaderboard.set_index("agent")
    assert board["moves"].dropna().to_dict() == {"fictitious-play": 20}


@pytest.mark.slow
def test_the_commands_export_and_report(cli):
    played("there", agents="hedge", max_figures=0), played("here", agents="tft", max_figures=0)
    assert cli("export", "there", "--note", "on a laptop")[:2] == (
        0,
        "Exported: there.export.tar.xz (3 kB)\n",
    )
    status, printed, errors = cli("report", "there.export.tar.xz", "here", "--out", "both")
    assert (status, errors) == (0, "")
    said = "Results of hedge come from the file there.export.tar.xz (its note: on a laptop)."
    assert said in " ".join(printed.split())
    assert said in Path("both/report.html").read_text()
    assert set(pd.read_csv("both/leaderboard.csv")["agent"]) == {"hedge", "tft"}
    assert "needs the run folder" in cli("transcript", "there.export.tar.xz")[2]


@pytest.mark.parametrize("settings", [{"games": "chicken", "rounds": 2}, {"puzzles": {"pairs": 1}}])
@pytest.mark.slow
def test_a_file_alone_has_a_report(settings, cli):
    regret_envs.run(agents="hedge", out="run", report=False, max_figures=1, **settings)
    assert cli("report", export("run"))[::2] == (0, "")
    assert Path("results/merged/report.html").exists()


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"suite": "mine-v2"}, "the suite is mine-v1 in one and mine-v2 in the other"),
        ({"rounds": 3}, "rounds is 2 in one and 3 in the other"),
        ({"agents": "hedge,rate=3,label=hedge"}, "hedge stands for hedge in one and for hedge,rate=3"),
    ],
)
def test_a_file_with_other_settings_is_refused(other, reason):
    usual = {"agents": "hedge", "rounds": 2, "suite": "mine-v1"}
    played("there", **usual), played("here", **usual | other)
    with pytest.raises(ValueError, match=f"cannot be merged.*{reason}"):
        load(export("there"), "here")


@pytest.mark.slow
def test_a_folder_takes_the_reference_of_a_file_but_a_file_takes_no_other():
    played("there", agents="hedge", references=PRINTED), played("here", agents="tft")
    assert_same_tables(load("here", file := export("there")), load("here", "there", reference=PRINTED), NAMED)
    with pytest.raises(ValueError, match="no rounds, so it cannot be certified again under softmax"):
        load(file, reference="softmax")


def test_a_run_in_which_nothing_finished_exports():
    with pytest.warns(UserWarning, match="oops"):
        folder = played(agents="python:support.players:Broken")
    assert_same_tables(file := through_a_file("run"), folder, ["leaderboard"])
    assert "oops" not in json.dumps(file.errors)


@pytest.mark.slow
def test_a_game_of_turns_travels_with_its_rules():
    pytest.importorskip("pyspiel")
    settings = {"games": "leduc-poker", "opponents": ["random", "honest,noise=0.1"], "told": "pool"}
    played("there", agents="random", **settings), played("here", agents="bayes-optimal", **settings)
    both = played("both", agents=["random", "bayes-optimal"], **settings)
    assert_same_tables(load(export("there"), "here"), both, NAMED)
