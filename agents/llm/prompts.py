"""Prompts, made from the view alone, so that nothing but the told pool can leak into them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from regret_envs._checks import text_file
from regret_envs.agents.llm.descriptions import described
from regret_envs.agents.llm.options import Options
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game
from regret_envs.policy import View

# Akata et al.'s J and F first. A and I are left out, because they are words.
_NEUTRAL = "JFQXZKVWYHMPRSTUBCDEGLNO"
_TEMPLATES = {1: "prompt.jinja", 2: "prompt-2.jinja"}
# What some questions set. The template sees none where they do not.
_OF_A_QUESTION = [
    "answers",
    "form",
    "action",
    "asks_reaction",
    "expectation",
    "expected_reaction",
    "fault",
    "reasoning",
]
ANSWERS = ("reject", "accept")
Names = tuple[tuple[str, ...], tuple[str, ...]]


def action_names(game: Game, seat: int, labels: Sequence[str], version: int) -> Names:
    """What the prompt calls this seat's actions and the other's. `labels` is a style, or the names."""
    side, style = game.side(seat), labels[0] if len(labels) == 1 else None
    sequential = side.proposes or side.responds
    if style == "game":
        return side.labels, side.other_labels
    if style == "meaningful":
        return _meaningful(game, seat, version)
    names = tuple(_NEUTRAL if style == "neutral" else labels)
    if style not in (None, "neutral") or len({name.casefold() for name in names}) < len(names):
        raise ValueError("labels must be game, neutral, meaningful, or a list of distinct names")
    needed = side.actions if sequential else max(side.payoffs.shape)
    if len(names) < needed or (style is None and len(names) > needed):
        raise DoesNotFit(f"it has {len(names)} labels, and the game needs {needed}")
    return names[: side.actions], side.other_labels if sequential else names[: side.other_actions]


def _meaningful(game: Game, seat: int, version: int) -> Names:
    words = game.labels
    if all(sorted(labels) == ["C", "D"] for labels in words):
        if version == 1:
            words = tuple(tuple({"C": "cooperate", "D": "defect"}[name] for name in each) for each in words)
        elif game._meanings:
            words = game._meanings
        else:
            raise ValueError(
                f"the actions of {game.name} have no meaningful names: "
                "give your own, as in labels=[left,right]"
            )
    return words[seat], words[1 - seat]


class Prompter:
    """Renders the template for one seat. docs/llm-agents.md lists the variables that it gets."""

    def __init__(self, game: Game, seat: int, options: Options, version: int) -> None:
        self.version = version
        self.own, self.other = action_names(game, seat, options.labels or ["game"], version)
        self.source = text_file(options.template or Path(__file__).with_name(_TEMPLATES[version]))
        self._side, self._options = game.side(seat), options
        self.asks_reaction = version > 1 and not game.sequential and self._side.payoffs.shape == (2, 2)

    def render(self, view: View, reverse: bool, **question: Any) -> str:
        side, options = self._side, self._options
        own, other = (ordered(range(size), reverse) for size in side.payoffs.shape)
        first = 0 if options.window is None else max(len(view.history) - options.window, 0)
        facts = {
            "story": options.story,
            "role": "proposer" if side.proposes else "responder" if side.responds else "player",
            "pie": getattr(view.game, "pie", None),
            "coded": self.own != side.labels,
            "options": [{"label": self.own[a], "meaning": side.labels[a]} for a in own],
            "outcomes": [self._outcome(a, y) for a in own for y in other],
            "rounds": view.rounds if options.tell_rounds else None,
            "pool": described(view.pool or (), self.own, self.other),
            "continuation": view.continuation,
            "history": [
                {"round": number} | self._outcome(*moves)
                for number, moves in enumerate(view.history[first:], first + 1)
            ],
            "round": view.round + 1,
            "offer": None if view.offer is None else side.other_labels[view.offer],
        }
        absent = dict.fromkeys(_OF_A_QUESTION)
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
