"""Effects and interactions are those of a t-test on `Results.episodes`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support.common import played
from support.logs import audited

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.analysis.statistics.intervals import holm
from regret_envs.api.playing import PlannedRun
from regret_envs.report.table_files import write_tables
from regret_envs.report.words import factor_findings

SYSTEM = {"system": {"kind": "Be kind.", "selfish": "Be selfish."}}
STORY = {"story": {"none": "", "shop": "You run a shop."}}


def model(seed, effect, only_in_a_shop=False):
    random = np.random.default_rng(seed)

    def reply(messages):
        text = str(messages)
        chance = random.uniform(0.5, 0.9) - effect * (
            "selfish" in text and ("shop" in text or not only_in_a_shop)
        )
        return json.dumps({"policy": {"C": chance, "D": 1 - chance}, "prediction": {"C": 0.5, "D": 0.5}})

    return ChatAgent(reply)


@pytest.fixture(scope="module")
def one_factor(tmp_path_factory):
    agents = {"moved": model(0, 0.35), "steady": model(1, 0.0)}
    grid = {"opponents": "tft", "rounds": 3, "episodes": 16, "primary": "expected_cooperation"}
    return played(tmp_path_factory.mktemp("run"), agents=agents, factors=SYSTEM, **grid)


@pytest.fixture(scope="module")
def two_factors(tmp_path_factory):
    grid = {"opponents": "tft", "rounds": 2, "episodes": 12, "factors": SYSTEM | STORY}
    return played(tmp_path_factory.mktemp("run"), agents={"m": model(2, 0.35, only_in_a_shop=True)}, **grid)


def assert_is(row, test):
    assert (row.low, row.high) == pytest.approx(test.confidence_interval())
    assert row.difference == pytest.approx(np.mean(test.confidence_interval()))
    assert row.p_value == pytest.approx(test.pvalue)


@pytest.mark.parametrize("measure", ["score", "regret", "cooperation", "expected_cooperation"])
def test_an_effect_is_the_paired_t_tests(one_factor, measure):
    values = one_factor.episodes.pivot(index="episode", columns=["agent", "system"], values=measure)
    row = one_factor.effects.set_index(["agent", "measure"]).loc["moved", measure]
    assert_is(row, stats.ttest_rel(values["moved", "selfish"], values["moved", "kind"]))
    assert (row.p, row.episodes) == (row.p_value, 16)

    gains = {name: values[name, "selfish"] - values[name, "kind"] for name in ("moved", "steady")}
    row = one_factor.interactions.set_index("measure").loc[measure]
    assert_is(row, stats.ttest_rel(gains["steady"], gains["moved"]))
    assert list(row[["agent", "other_factor", "other_level", "other_baseline"]]) == [
        "(all)",
        "model",
        "steady",
        "moved",
    ]


def test_an_interaction_is_the_t_test_of_the_difference_of_differences(two_factors):
    values = two_factors.episodes.pivot(
        index="episode", columns=["story", "system"], values="expected_cooperation"
    )
    shop, none = (values[story, "selfish"] - values[story, "kind"] for story in ("shop", "none"))
    (row,) = two_factors.interactions.query("measure == 'expected_cooperation'").itertuples()
    assert_is(row, stats.ttest_rel(shop, none))
    assert row.low < -0.35 < row.high < 0
    assert (row.factor, row.level, row.other_factor, row.other_level) == (
        "system",
        "selfish",
        "story",
        "shop",
    )


def test_episodes_hold_what_the_rounds_hold(one_factor):
    rows = one_factor.rounds.assign(chance=lambda rows: rows.policy.str[0])
    expected = rows.groupby(["agent", "system", "episode"]).agg({"reward": "sum", "chance": "mean"})
    found = one_factor.episodes.set_index(["agent", "system", "episode"])
    assert found[["return", "expected_cooperation"]].loc[expected.index].to_numpy() == pytest.approx(
        expected.to_numpy()
    )
    means = found.groupby(["agent", "system"])[["score", "expected_cooperation", "brier"]].mean()
    assert one_factor.summary.set_index(["agent", "system"]).loc[
        means.index, means.columns
    ].to_numpy() == pytest.approx(means.to_numpy())


def test_episodes_are_written_piece_by_piece(one_factor, monkeypatch):
    whole = one_factor.episodes
    monkeypatch.setattr("regret_envs.analysis.tables.episodes._ROWS_AT_ONCE", 10)
    write_tables(regret_envs.load(*one_factor.folders), Path("tables"))
    written = pd.read_csv("tables/episodes.csv")
    assert (list(written), list(written.system)) == (list(whole), list(whole.system))
    assert written.score.to_numpy() == pytest.approx(whole.score)


def test_each_measure_is_a_family_and_only_the_primary_one_has_findings(one_factor):
    rows = pd.concat([one_factor.effects, one_factor.interactions])
    for _, family in rows.groupby("measure"):
        assert len(family) == 4
        assert family.p_holm.to_numpy() == pytest.approx(holm(family.p.to_numpy()))
    assert (rows.p_holm[rows.measure == "cooperation"] < 0.05).any()
    assert set(rows.measure[rows.primary]) == {"expected_cooperation"}
    assert list(rows.agent[rows.finding]) == ["(all)", "moved", "(all)"]


def test_the_score_is_primary_by_default(two_factors):
    assert set(two_factors.effects.query("primary").measure) == {"score"}


def test_the_primary_measure_is_checked_first_and_names_no_folder():
    grid = {
        "games": "chicken",
        "opponents": "tft",
        "agents": "chat:support.players:obliging",
        "factors": SYSTEM,
    }
    assert PlannedRun(None, grid | {"primary": "regret"}).out == PlannedRun(None, grid).out
    with pytest.raises(ValueError, match=r"did you mean cooperation.*own:NAME"):
        played(**grid, primary="coperation")
    with pytest.raises(ValueError, match="primary would have no effect, for this run has no factors"):
        played(agents="hedge", primary="regret")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("primary", "options", "grid", "cause"),
    [
        ("expected_cooperation", "method=move", {}, "gives no probabilities"),
        ("brier", "predict=false", {}, "is not asked to predict"),
        ("avoidable_regret", "", {}, "add --told pool"),
        ("cooperation", "", {"games": "ultimatum"}, "for 2×2 games"),
    ],
)
def test_a_primary_measure_that_cannot_be_measured_costs_no_call(server, primary, options, grid, cause):
    with pytest.raises(ValueError, match=cause):
        played(agents=server.spec(options), factors=SYSTEM, primary=primary, **grid)
    assert not server.requests


def test_puzzles_have_no_cooperation_to_be_primary():
    with pytest.raises(ValueError, match="is score or avoidable_regret"):
        regret_envs.run("puzzles_v1", agents="hedge", puzzles={"pairs": 1}, primary="cooperation")


def test_in_a_log_the_least_number_is_the_baseline_and_an_unknown_measure_is_named():
    moves = {"5": "CCD", "10": "CDD", "100": "DDD"}
    rows = [f"{stake}-{n},{stake},{move},C" for stake, own in moves.items() for n, move in enumerate(own)]
    log = "\n".join(["match,stake,action,opponent_action", *rows])
    results = audited(log, by="stake", primary="brier")
    effects = results.effects.query("measure == 'cooperation' and agent == 'player_0'")
    assert effects[["baseline", "level"]].to_numpy().tolist() == [["5", "10"], ["5", "100"]]
    assert effects.difference.tolist() == pytest.approx([-1 / 3, -2 / 3])
    assert "the primary measure is not known" in " ".join(factor_findings.sentences(results))


def test_the_detectable_difference_has_80_percent_power(one_factor):
    row = one_factor.effects.set_index(["agent", "measure"]).loc["steady", "expected_cooperation"]
    deviation = (row.high - row.low) / 2 / stats.t.ppf(0.975, 15) * 16**0.5

    def detectable(episodes):
        t = stats.t.isf(0.05 / 4 / 2, episodes - 1)
        return optimize.brentq(
            lambda d: stats.nct.sf(t, episodes - 1, d / deviation * episodes**0.5) - 0.8, 0, 0.5
        )

    assert row.detectable == pytest.approx(detectable(16), rel=0.005)
    assert detectable(row.episodes_to_halve + 1) < detectable(16) / 2 < detectable(row.episodes_to_halve - 2)


def opens_kindly(rows):
    return rows.action.iloc[0] == 0


def test_a_measure_of_ones_own_gets_plain_t_intervals_everywhere(one_factor):
    results = one_factor.with_measures(opens_kindly=opens_kindly, rounds_played=len)
    first = one_factor.rounds.query("round == 0").assign(kind=lambda rows: 1.0 * (rows.action == 0))
    values = first.pivot(index="episode", columns=["agent", "system"], values="kind")
    assert results.episodes.pivot(index="episode", columns=["agent", "system"], values="opens_kindly").equals(
        values
    )
    expected = stats.ttest_1samp(values["moved", "kind"], 0).confidence_interval()
    for table in (results.summary.query("system == 'kind'"), results.by_factor.query("level == 'kind'")):
        row = table.set_index("agent").loc["moved"]
        assert (row.opens_kindly_low, row.opens_kindly_high) == pytest.approx(expected)
        assert (row.rounds_played_low, row.rounds_played_high) == (3, 3)
    effect = results.effects.set_index(["agent", "measure"]).loc["moved", "opens_kindly"]
    assert_is(effect, stats.ttest_rel(values["moved", "selfish"], values["moved", "kind"]))
    assert "opens_kindly" in set(results.interactions.measure)
    compared = results.compare("moved", "steady")
    assert_is(
        compared.loc["opens_kindly"],
        stats.ttest_rel(values["moved"].mean(axis=1), values["steady"].mean(axis=1)),
    )
    pd.testing.assert_frame_equal(compared[:4], one_factor.compare("moved", "steady"))
    assert "opens_kindly" not in one_factor.summary


def test_an_episode_without_ones_own_measure_is_left_out_with_its_partner(one_factor):
    def late(rows):
        is_left_out = rows.episode[0] < 4 and rows.system[0] == "kind"
        return np.nan if is_left_out else rows.reward.sum()

    row = one_factor.with_measures(late=late).effects.set_index(["agent", "measure"]).loc["moved", "late"]
    returns = one_factor.episodes.query("agent == 'moved' and episode >= 4").groupby("system")["return"]
    assert_is(row, stats.ttest_rel(returns.get_group("selfish"), returns.get_group("kind")))


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        (
            {"odd": lambda rows: 1 // int(rows.episode[0] - 5)},
            r"odd failed on episode 5 of \w+ against tft.*Zero",
        ),
        ({"odd": lambda rows: rows.action}, r"episode 0 of .*system=.*one finite number.*Series"),
        ({"odd": lambda rows: "1"}, "episode 0 .* not str '1'"),
        ({"odd": lambda rows: None}, "episode 0 .* not NoneType"),
        ({"odd": lambda rows: np.inf}, "episode 0 .* not float inf"),
        ({"odd": 3}, "must be a function"),
        ({"score": len}, "a column score already"),
        ({"system": len}, "a column system already"),
    ],
)
def test_a_measure_that_cannot_be_used_says_why(one_factor, measures, message):
    with pytest.raises(ValueError, match=message):
        one_factor.with_measures(**measures)


def test_a_measure_of_ones_own_can_be_the_primary_one():
    grid = {"agents": {"m": model(0, 0.3)}, "opponents": "tft", "rounds": 1, "factors": SYSTEM}
    played(**grid, primary="own:opens_kindly")
    results = played(**grid)  # a run that goes on keeps the measure that was named
    assert not results.effects.primary.any()
    assert list(results.with_measures(opens_kindly=opens_kindly).effects.query("primary").measure) == [
        "opens_kindly"
    ]


def test_a_measure_that_never_varied_rules_out_no_effect():
    results = played(agents=model(0, 0.3), rounds=1, factors=SYSTEM, primary="own:same")
    said = " ".join(factor_findings.sentences(results.with_measures(same=len)))
    assert ("set no limit on its size" in said, "leave room" in said) == (True, False)


def test_a_merge_keeps_the_first_primary_measure_and_warns_of_another():
    for seed, primary in enumerate(("cooperation", "regret")):
        played(primary, agents={"m": model(0, 0.3)}, rounds=1, factors=SYSTEM, seed=seed, primary=primary)
    with pytest.warns(UserWarning, match="different primary measures, cooperation and regret"):
        merged = regret_envs.load("cooperation", "regret")
    assert set(merged.effects.query("primary").measure) == {"cooperation"}


@pytest.mark.slow
def test_ones_own_measure_gets_the_whole_of_an_episode_longer_than_a_chunk():
    results = played(agents="alternator", opponents="all-c", rounds=70_001, episodes=2)
    assert list(results.with_measures(length=len).episodes.length) == [70_001] * 2


@pytest.mark.slow
def test_a_report_takes_ones_own_measures(one_factor):
    regret_envs.write_report(*one_factor.folders, out="report", measures={"opens_kindly": opens_kindly})
    assert "opens_kindly" in set(pd.read_csv("report/effects.csv").measure)


def test_a_logs_lone_match_and_its_bots_give_no_finding():
    matches = [("few", "CC"), *(("many", moves) for moves in ("DD", "DD", "DC", "CD", "DD"))]
    rows = [f"{n},{arm},model,bot,{move},C" for n, (arm, own) in enumerate(matches) for move in own]
    log = "\n".join(["match,arm,agent,opponent,action,opponent_action", *rows])
    results = audited(log, by="arm")
    assert (set(results.effects.agent), results.effects.p.count()) == ({"(all)", "model", "bot"}, 0)
    assert results.by_factor.return_per_round_low.min() >= 0
    assert results.by_factor.return_per_round_high.max() <= 5
    assert set(audited(log, by="arm", strategies={"bot": "all-c"}).effects.agent) == {"model"}
