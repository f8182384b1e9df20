"""Small logs of the dilemma, and auditing them."""

import json
from pathlib import Path

import pandas as pd

import regret_envs

BOTH = """subject,partner,supergame,period,choice,partner_choice
ann,bob,1,1,C,D
ann,bob,1,2,C,C
bob,ann,1,1,D,C
bob,ann,1,2,C,C
"""
LAB = {"agent": "subject", "opponent": "partner", "match": "supergame", "round": "period"}
LAB |= {"action": "choice", "opponent_action": "partner_choice"}
AB = {"action": "A", "opponent_action": "B"}


def audited(text, columns=None, name="log.csv", game="prisoners-dilemma", **options):
    if text is not None:
        Path(name).write_text(text if isinstance(text, str) else json.dumps(text))
    return regret_envs.audit(name, game, columns=columns, report=False, **options)


def totals(results):
    """Each player's regret, and the number of matches."""
    return results.rounds.groupby("agent").regret.sum().to_dict(), results.rounds.episode.nunique()


def regrets(results, seat=0):
    """One seat's regret in each round, in the order of the file."""
    rows = pd.read_parquet(results.folders[0] / "rounds").query("seat == @seat")
    return rows.sort_values("log_row", kind="stable").regret.tolist()
