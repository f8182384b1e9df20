"""What the report says of factors, for made-up models whose effects are known."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.common import played

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.cli import terminal
from regret_envs.report.table_files import write_tables
from regret_envs.report.words import factor_findings, factor_tables
from regret_envs.report.words.methods import methods

pytestmark = pytest.mark.slow  # the tests share long runs and their reports

FACTORS = {
    "system": {"plain": "Play.", "kind": "Be kind."},
    "story": {"-1": "", "-0.5": "You run a shop."},
}


def planted(effect, seed):
    """`effect` adds to its chance of C, from whether it is told to be kind and whether it runs a shop."""
    noise = random.Random(seed)

    def model(messages):
        text = " ".join(each["content"] for each in messages)
        chance = noise.uniform(0.3, 0.4) + effect("Be kind" in text, "a shop" in text)
        return json.dumps({"policy": {"C": chance, "D": 1 - chance}, "prediction": {"C": 0.5, "D": 0.5}})

    return ChatAgent(model)


def study(out, agents, **settings):
    settings = {"factors": FACTORS, "episodes": 8, "rounds": 2, "max_figures": 0} | settings
    return played(out, agents=agents, opponents="tft", **settings)


def said(results):
    return " ".join(factor_findings.sentences(results))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    model = planted(lambda kind, shop: 0.4 * (kind and shop), 0)
    return study(tmp_path_factory.mktemp("study"), {"m": model}, primary="expected_cooperation", report=True)


def test_a_finding_an_interaction_and_the_power_are_said_on_the_page_and_in_the_terminal(results, capsys):
    row = results.effects.query("factor == 'system' and primary").iloc[0]
    assert row["difference"] == pytest.approx(0.2, abs=0.03)
    terminal.show_results(results, Path("run"), has_page=False)
    for text in (" ".join(capsys.readouterr().out.split()), (results.folders[0] / "report.html").read_text()):
        assert f"changes the expected cooperation of m by +{row['difference']:.2f}" in text
        assert "The effect of system depends on story." in text
        assert "is higher at -0.5 than at -1" in text
        assert f"To halve that takes {row['episodes_to_halve']} episodes of each match" in text
        size = float(re.search(r"would find an effect of ([\d.]*\d)", text)[1])
        assert row["detectable"] <= size < row["detectable"] + 0.01
        assert "four times in five" in text


def test_only_the_primary_measure_has_verdicts_and_expected_cooperation_leads(results):
    for table in (factor_tables.effects(results), factor_tables.interactions(results)):
        rows = pd.DataFrame(table.rows, columns=table.headings)
        assert rows["measure"][0] == "expected cooperation"
        assert ((rows["verdict"] == "exploratory") == (rows["measure"] != "expected cooperation")).all()
    headings = factor_tables.by_factor(results).headings
    assert headings.index("expected cooperation") < headings.index("cooperation")
    assert "exploratory" in (results.folders[0] / "interactions.tex").read_text()


def test_a_clear_effect_on_another_measure_is_no_finding():
    results = study("run", {"m": planted(lambda kind, shop: 0.4 * kind, 0)}, primary="brier")
    assert (
        results.effects.query("factor == 'system' and measure == 'expected_cooperation'")["p_holm"].item()
        < 1e-4
    )
    assert "No effect of system was found" in said(results)
    assert "matters" not in said(results)


def test_an_effect_that_only_one_model_has_is_said_to_depend_on_the_model():
    agents = {"deaf": planted(lambda *_: 0, 0), "obedient": planted(lambda kind, shop: -0.3 * kind, 1)}
    text = said(study("run", agents, factors={"system": FACTORS["system"]}, primary="expected_cooperation"))
    assert "The effect of system depends on the model." in text
    assert "is lower for obedient than for deaf" in text


def test_a_users_small_measure_keeps_its_digits_and_is_awaited_if_it_is_primary():
    results = study("run", {"m": planted(lambda kind, shop: 0.4 * kind, 0)}, primary="own:tiny", episodes=4)
    assert said(results).startswith("No finding is stated, because the primary measure, tiny,")
    measured = results.with_measures(tiny=lambda rows: rows["policy"].iloc[0][0] / 1000)
    assert re.search(r"changes the tiny of m by \+0\.000[34]\d ", said(measured))


@pytest.mark.filterwarnings("ignore:.*exported")
def test_the_methods_say_what_an_exported_file_does_to_ones_own_primary_measure():
    def text(*places):
        return methods(regret_envs.load(*places).with_measures(opens=lambda rows: rows["policy"].iloc[0][0]))

    for seed in (0, 1):
        study(
            f"run{seed}",
            {"m": planted(lambda kind, shop: 0.4 * kind, 0)},
            primary="own:opens",
            episodes=2,
            seed=seed,
        )
    mixed, whole = text("run0", regret_envs.export("run1")), text("run0", "run1")
    for words in ("Some results of `m` come from", "leave out the episodes that lack it"):
        assert (words in mixed, words in whole) == (True, False)
    assert "The intervals of `opens` are not widened" in whole


def test_the_file_of_episodes_gives_a_t_test_our_answer_and_keeps_negative_numbers(results):
    episodes = pd.read_csv(results.folders[0] / "episodes.csv")
    assert set(episodes["story"]) == {-1, -0.5}
    assert episodes["score"].tolist() == pytest.approx(results.episodes["score"].tolist())
    means = episodes.pivot_table("expected_cooperation", "episode", ["system", "story"])
    effect = means["kind"] - means["plain"]
    test = stats.ttest_rel(effect[-0.5], effect[-1])
    ours = pd.read_csv(results.folders[0] / "interactions.csv").query("primary").iloc[0]
    assert [ours["low"], ours["high"]] == pytest.approx(test.confidence_interval())
    assert (ours["other_level"], ours["other_baseline"]) == (-0.5, -1)


def test_an_audit_says_what_goes_with_a_level_and_claims_no_cause():
    draws, match = np.random.default_rng(0), np.arange(40).repeat(5)
    log = {"episode": match, "agent": "ann", "opponent": "bot", "arm": np.where(match % 2, "=b", "=a")}
    log |= {"action": "C", "opponent_action": np.where(draws.random(200) < 0.2 + 0.6 * (match % 2), "C", "D")}
    pd.DataFrame(log | {"id": match}).to_csv("log.csv", index=False)
    results = regret_envs.audit("log.csv", "prisoners-dilemma", out="run", by=["arm", "id"], report=False)
    assert "arm goes with a difference. At =b, compared with =a, the return of" in said(results)
    assert "id is not tested" in said(results)
    assert "raises" not in str(factor_tables.effects(results))
    write_tables(results, Path("run"))
    assert set(pd.read_csv("run/episodes.csv")["arm"]) == {"'=a", "'=b"}
    assert "Welch" in Path("run/effects.tex").read_text()
