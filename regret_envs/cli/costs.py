"""Printing what a run would cost, and what it did."""

from collections.abc import Mapping

from regret_envs.cli.terminal import say
from regret_envs.runs.estimate import Demand


def show_estimate(demands: Mapping[str, Demand]) -> None:
    each = list(demands.values())
    for label, demand in demands.items():
        say(f"{label}: {_in_words([demand])}")
    say(f"In all, {_in_words(each)}.")
    if not each:
        return
    say("Cached replies lower these figures. Re-asks and a model's own thinking raise them.")
    if unpriced := [label for label, demand in demands.items() if demand.cost is None]:
        say(
            f"No cost is counted for {'; '.join(unpriced)}. "
            "A paid model takes price=[input,output], for a million tokens."
        )


def show_spending(totals: Mapping[str, float]) -> None:
    def amount(name: str) -> str:
        return f"{totals.get(name, 0):,}"

    def tokens(source: str) -> str:
        return (
            " and ".join(f"{amount(f'{source}_{kind}_tokens')} {kind}" for kind in ("input", "output"))
            + " tokens"
        )

    if not (totals.get("paid_calls") or totals.get("cached_calls")):
        return
    say(f"Model calls: {amount('paid_calls')} made, {amount('cached_calls')} answered from the cache.")
    cost = f", at a cost of {_money(totals['cost'])}" if "cost" in totals else ""
    say(f"Paid for: {tokens('paid')}{cost}.")
    if totals.get("cached_calls"):
        say(f"From the cache: {tokens('cached')}.")
    if totals.get("estimated_calls"):
        say(f"{amount('estimated_calls')} replies came without token counts, so theirs are estimates.")


def _in_words(demands: list[Demand]) -> str:
    calls, sent, received = (
        sum(getattr(each, name) for each in demands) for name in ("calls", "input_tokens", "output_tokens")
    )
    costs = [each.cost for each in demands if each.cost is not None]
    tokens = f", about {sent:,} input and {received:,} output tokens" * bool(calls)
    return f"{calls:,} calls{tokens}" + (f", at a cost of about {_money(sum(costs))}" if costs else "")


def _money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 or not amount else f"{amount:.6f}".rstrip("0")
