"""Printing what a run would cost, and what it did."""

import math
from collections.abc import Mapping

from regret_envs.agents.llm import tokens
from regret_envs.cli.terminal import say, warn
from regret_envs.runs.execute.pilot import Pilot
from regret_envs.runs.play.estimate import CostEstimate


def show_pilot(pilot: Pilot) -> None:
    for label, calls in pilot.calls.items():
        lengths = [tokens.used(call.request, call.reply)[1] for call in calls]
        say(
            f"In the pilot, {label} gave {len(calls):,} replies of {min(lengths):,} to {max(lengths):,} "
            f"output tokens, with a mean of {sum(lengths) / len(calls):,.0f}."
        )
        if cut := sum(call.reply.cut_off for call in calls):
            warn(f"{cut:,} replies of {label} were cut off at the token limit")
    for label, reason in pilot.errors.items():
        warn(f"in the pilot, {label} failed: {reason}")


def show_estimate(usages: Mapping[str, CostEstimate], has_pilot: bool) -> None:
    for label, usage in usages.items():
        say(f"{label}: {_in_words([usage])}")
    say(f"In all, {_in_words(list(usages.values()))}.")
    if not usages:
        return
    if has_pilot:
        say("These figures include the pilot's calls, which the run reuses. Other cached replies lower them.")
    else:
        say("Cached replies lower these figures. Re-asks and a model's own thinking raise them.")
        say("To measure those, add --pilot 10, which sends ten of the calls now.")
    for label, usage in usages.items():
        if usage.further_calls:
            say(
                f"The play decides how long a hand lasts. These figures are for moves at random; the longest "
                f"hands would take {label} up to {usage.calls + usage.further_calls:,} calls."
            )
        if has_pilot and usage.guessed_calls:
            say(
                f"The pilot had no reply like {usage.guessed_calls:,} of the calls of {label}, "
                "so their tokens are guessed."
            )
    if unpriced := [label for label, usage in usages.items() if usage.cost is None]:
        say(
            f"No cost is counted for {'; '.join(unpriced)}. "
            "A paid model takes price=[input,output], for a million tokens."
        )


def show_spending(totals: Mapping[str, float]) -> None:
    def amount(name: str) -> str:
        return f"{totals.get(name, 0):,}"

    def both_ways(source: str) -> str:
        sent, received = amount(f"{source}_input_tokens"), amount(f"{source}_output_tokens")
        return f"{sent} input and {received} output tokens"

    if not (totals.get("paid_calls") or totals.get("cached_calls")):
        return
    say(f"Model calls: {amount('paid_calls')} made, {amount('cached_calls')} answered from the cache.")
    cost = f", at a cost of {_money(totals['cost'])}" if "cost" in totals else ""
    say(f"Paid for: {both_ways('paid')}{cost}.")
    if totals.get("cached_calls"):
        say(f"From the cache: {both_ways('cached')}.")
    if totals.get("estimated_calls"):
        say(f"{amount('estimated_calls')} replies came without token counts, so theirs are estimates.")
    if lost := totals.get("unknown_cost_calls", 0) - totals.get("estimated_calls", 0):
        say(f"{lost:,} calls brought neither a reply nor token counts, so their cost is unknown.")


def _in_words(usages: list[CostEstimate]) -> str:
    calls, sent, received = (
        sum(getattr(each, name) for each in usages) for name in ("calls", "input_tokens", "output_tokens")
    )
    costs = [each.cost for each in usages if each.cost is not None]
    tokens = f", about {sent:,} input and {received:,} output tokens" if calls else ""
    return f"{calls:,} calls{tokens}" + (f", at a cost of about {_money(sum(costs))}" if costs else "")


def _money(amount: float) -> str:
    """Two decimals or, for a small amount, two significant digits."""
    decimals = 1 - math.floor(math.log10(amount)) if 0 < amount < 0.1 else 2
    return f"{amount:,.{decimals}f}"
