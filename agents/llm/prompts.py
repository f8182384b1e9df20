"""Prompts, made from the view alone, so that nothing about the opponent can leak into them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from regret_envs._checks import text_file
from regret_envs.errors import DoesNotFit
from regret_envs.games.game import Side
from regret_envs.policy import View

# Akata et al.'s J and F first. A and I are left out, because they are words.
_NEUTRAL = "JFQXZKVWYHMPRSTUBCDEGLNO"
ANSWERS = ("reject", "accept")


def action_names(side: Side, labels: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the prompt calls this seat's actions and the other's. `labels` is a style, or the names."""
    style = labels[0] if len(labels) == 1 else None
    sequential = side.proposes or side.responds
    if style == "game" or (style == "meaningful" and side.labels + side.other_labels != ("C", "D") * 2):
        return side.labels, side.other_labels
    names = {"neutral": tuple(_NEUTRAL), "meaningful": ("cooperate", "defect")}.get(
        style or "", tuple(labels)
    )
    if style not in (None, "neutral", "meaningful") or len({name.casefold() for name in names}) < len(names):
        raise ValueError("labels must be game, neutral, meaningful, or a list of distinct names")
    needed = side.actions if sequential else max(side.payoffs.shape)
    if len(names) < needed or (style is None and len(names) > needed):
        raise DoesNotFit(f"it has {len(names)} labels, and the game needs {needed}")
    return names[: side.actions], side.other_labels if sequential else names[: side.other_actions]


class Prompter:
    """Renders the template for one seat. docs/llm-agents.md lists the variables that it gets."""

    def __init__(
        self,
        side: Side,
        labels: Sequence[str],
        template: str | None,
        story: str,
        tell_rounds: bool,
        window: int | None,
    ) -> None:
        self.own, self.other = action_names(side, labels)
        self.source = text_file(template or Path(__file__).with_name("prompt.jinja"))
        self._side, self._story, self._tell_rounds, self._window = side, story, tell_rounds, window

    def render(self, view: View, reverse: bool, **question: Any) -> str:
        side = self._side
        own, other = (ordered(range(size), reverse) for size in side.payoffs.shape)
        first = 0 if self._window is None else max(len(view.history) - self._window, 0)
        facts = {
            "story": self._story,
            "role": "proposer" if side.proposes else "responder" if side.responds else "player",
            "pie": getattr(view.game, "pie", None),
            "coded": self.own != side.labels,
            "options": [{"label": self.own[a], "meaning": side.labels[a]} for a in own],
            "outcomes": [self._outcome(a, y) for a in own for y in other],
            "rounds": view.rounds if self._tell_rounds else None,
            "continuation": view.continuation,
            "history": [
                {"round": number} | self._outcome(*moves)
                for number, moves in enumerate(view.history[first:], first + 1)
            ],
            "round": view.round + 1,
            "offer": None if view.offer is None else side.other_labels[view.offer],
        }
        absent = dict.fromkeys(("answers", "form", "expectation", "fault", "reasoning"))
        try:
            return _template(self.source).render(facts | absent | question).strip()
        except jinja2.TemplateError as error:
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise ValueError(f"the prompt template{line}: {error}") from None

    def _outcome(self, own: int, other: int) -> dict[str, Any]:
        side = self._side
        outcome: dict[str, Any] = {
            "own": self.own[own],
            "other": self.other[other],
            "payoff": f"{side.payoffs[own, other]:.15g}",
            "other_payoff": f"{side.other_payoffs[own, other]:.15g}",
        }
        if side.proposes:
            outcome |= {"offer": side.labels[own], "accepted": bool(other)}
        elif side.responds:
            outcome |= {"offer": side.other_labels[other], "accepted": bool(own)}
        return outcome


def ordered(items: Sequence[Any], reverse: bool) -> list[Any]:
    return list(items)[:: -1 if reverse else 1]


@lru_cache(maxsize=8)
def _template(source: str) -> jinja2.Template:
    environment = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(source)
