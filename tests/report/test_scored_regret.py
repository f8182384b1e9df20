import pandas as pd

import regret_envs
from regret_envs.report.page.matches import ShownMatches
from regret_envs.report.words import text_tables

MOVES = {"agent": "ann", "opponent": "bob", "action": list("CCD"), "opponent_action": list("DDD")}


def audited(log, **options):
    pd.DataFrame(log).to_csv("log.csv", index=False)
    return regret_envs.audit("log.csv", "prisoners-dilemma", out="run", report=False, **options)


def test_a_main_cause_stands_beside_the_regret_that_it_explains():
    results = audited(MOVES, strategies={"bob": "all-d"})
    assert "of its lookahead regret" in results.leaderboard.set_index("agent").diagnosis["ann"]
    table = text_tables.standings(results)
    (ann,) = (dict(zip(table.headings, row, strict=True)) for row in table.rows if row[0] == "ann")
    assert ann["lookahead regret"] == "2.00"


def test_a_match_and_the_leaderboard_agree_on_what_is_in_hindsight():
    results = audited(MOVES | {"opponent_policy": ["[0.5, 0.5]", "", ""]})
    assert results.leaderboard.set_index("agent").hindsight.to_dict() == {"ann": 2 / 3, "bob": 1}
    kinds = {match.name: match.kind for match in ShownMatches(results).shown}
    assert kinds == {"ann": "one-step regret", "bob": "regret in hindsight"}
