"""What a reader who has only the page can learn from it."""

import re

import pytest
from support.browser import is_on_screen, reported, rows_of, unfold, violations
from support.exports import tiny_suite

import regret_envs
from regret_envs.agents import ChatAgent, Guard

LONG = "a-model," + "W" * 70 + ",temperature=0.7"


@pytest.fixture(scope="module")
def model_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model") / "run"
    model = ChatAgent(lambda _: "J", method="sampled", samples=2, labels="neutral", prompt=2)
    agents = {LONG: model, "guarded": Guard(model, 0), "oracle": "oracle", "mixed": "random,p=0.4"}
    return folder, reported(
        out=folder, games=["prisoners-dilemma", "chicken"], agents=agents, opponents="all-d", rounds=2
    )


@pytest.fixture(scope="module")
def poker_run(tmp_path_factory):
    pytest.importorskip("pyspiel")
    folder = tmp_path_factory.mktemp("poker") / "run"
    settings = {"agents": ["bayes-greedy", "caller"], "opponents": ["raiser"], "told": "pool"}
    return folder, reported(out=folder, games="kuhn-poker", seats=[1], **settings)


def opened_round(page):
    return page.locator("tr.opened").inner_text()


def test_a_round_has_its_rules_its_units_and_a_sentence(opened, economic_run):
    for address, heading, rule, sentence in (
        ("game=public-goods", "points it gave", "multiplied by 1.6", "The agent gave"),
        ("game=trust&seat=1", "share it returned", "multiplied by 3", "The other sent"),
    ):
        page = opened(economic_run[0], f"#{address}&round=1")
        assert heading in rows_of(page.locator("table.moves"))[0]
        assert rule in page.locator("#match-game").inner_text()
        assert rule in opened_round(page)
        assert f"Round 1. {sentence}" in opened_round(page)
    unfold(page)
    assert not re.findall(r"\b(?:[Ss]eat \d|cells?|match(?:es)?)\b", page.locator("body").inner_text())


def test_the_page_opens_on_an_agent_that_has_episodes(opened):
    with tiny_suite() as suite:
        regret_envs.run(suite, agents="all-c", out="run")
    assert opened("run").locator("#choose-agent").input_value() == "all-c"


def test_a_hand_of_poker(opened, poker_run):
    page = opened(poker_run[0], "#agent=bayes-greedy&round=1")
    assert "It is one hand" in page.locator("header").inner_text()
    assert violations(page) == []
    row = dict(zip(*rows_of(page.locator("table.moves"))[:2], strict=True))
    card = re.fullmatch(
        r"It holds a (\w+)\. So far the other bet\. The pot is 3, and it costs 1 to call\.",
        row["what it saw"],
    )[1]
    others = [each for each in ("jack", "queen", "king") if each != card]
    assert row["it expected"] == row["the truth"] == f"{others[0]} (50%), {others[1]} (50%)"
    assert (
        f"fold is worth -1.00; call is worth {2 * (('jack', 'queen', 'king').index(card) - 1):.2f}"
        in opened_round(page)
    )
    assert rows_of(page.locator("tr.opened table"))[:2] == [
        ["its move \\ the other's card", *others],
        ["fold", "-1", "-1"],
    ]


def test_prompts_are_headed_by_their_questions_and_their_names_have_a_key(opened, model_run):
    page = opened(model_run[0], f"#game=chicken&agent={LONG}&round=1")
    headings = [each for each in page.locator("tr.opened h4").all_inner_texts() if each.startswith("Prompt")]
    assert headings == [
        "Prompt 1 of 4: What will they choose in this round?",
        "Prompt 2 of 4: If you choose J now, what will they choose in the next round?",
        "Prompt 3 of 4: If you choose F now, what will they choose in the next round?",
        "Prompt 4 of 4: What do you choose?",
    ]
    assert "call its own C “J”, D “F”" in page.locator("#moves .note").first.inner_text()


def test_the_top_says_whether_the_guard_helped(opened, model_run):
    page, scores = opened(model_run[0]), model_run[1].leaderboard.set_index("agent").score
    sentence = page.locator("#best p", has_text="The guard of guarded")
    assert f"changed the score by {scores['guarded'] - scores[LONG]:+.3f}" in sentence.inner_text()
    sentence.get_by_role("link").click()
    assert is_on_screen(page.locator("#guards"))
    by_game = rows_of(page.locator("figure", has_text="What the guard changed in each game").locator("table"))
    assert [row[1] for row in by_game[1:]] == ["prisoners-dilemma", "chicken"]


def test_a_perfect_agent_has_no_costly_round(opened, model_run):
    page = opened(model_run[0], "#agent=oracle")
    assert page.locator("#costliest li").count() == 0
    assert page.locator("#no-costliest").inner_text() == "It has no costly round."


def test_long_titles_and_names_are_whole_and_inside_their_figures(opened, model_run):
    page = opened(model_run[0], f"#agent={LONG}", width=390)
    unfold(page)
    for figure in ("#standings", "#shares", "#calibration", "#bounds"):
        assert LONG in "".join(page.locator(f"{figure} text").all_text_contents())
    outside = """(texts) => texts.filter((text) =>
        text.getBoundingClientRect().right > text.closest("svg").getBoundingClientRect().right + 1)"""
    assert page.locator("svg text").evaluate_all(outside + ".map((text) => text.textContent)") == []


def test_the_headline_the_diagnosis_and_the_figure_name_one_cause(opened, pool_run):
    page = opened(pool_run[0])
    readings, headline = (
        page.locator("#shares rect title").all_text_contents(),
        page.locator("#main-causes").inner_text(),
    )
    for agent in ("all-c", "fictitious-play", "grim"):
        parts = [each.split()[1:] for each in readings if each.startswith(f"{agent}: ")]
        shares = {cause: int(share[:-1]) for share, cause in parts}
        cause = max(shares, key=shares.get)
        assert sum(shares.values()) == 100
        assert re.search(rf"For [^.]*{agent}[^.]*, the main cause of lost points is {cause}:", headline)
        diagnosis = page.locator(".diagnoses li", has_text=f"{agent}. Its main cause").inner_text()
        assert f"cause is {cause}: over all matchups, {shares[cause]}% ".replace("100%", "all") in diagnosis


def test_an_agent_from_an_exported_file_has_facts_and_no_episodes(opened, economic_run, cli):
    assert cli("export", economic_run[0], "--out", "file.tar.xz")[0] == 0
    regret_envs.write_report("file.tar.xz", out="run")
    page = opened("run", "#game=trust&agent=hedge")
    assert "came from an exported file" in page.locator("#moves").inner_text()
    assert "return" in page.locator("#match-facts").inner_text()
    assert not page.locator("#curves").is_visible()
