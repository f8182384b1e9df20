"""Prompts. They are made from the view alone, so they cannot reveal which opponent is playing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from regret_envs import limits
from regret_envs._checks import text_file
from regret_envs.agents.llm.options import Options, fits_first_prompt
from regret_envs.agents.llm.replies import UnusableReply
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Side
from regret_envs.games.descriptions import described
from regret_envs.policy import View

# Akata et al.'s J and F first. A and I are left out, because they are words.
_NEUTRAL = "JFQXZKVWYHMPRSTUBCDEGLNO"
_TEMPLATES = {1: "prompt.jinja", 2: "prompt-2.jinja"}
# Variables that only some questions set. For other questions they are None.
_QUESTION_VARIABLES = (
    "answers",
    "form",
    "action",
    "asks_reaction",
    "expectation",
    "expected_reaction",
    "fault",
    "faults",
    "expected",
    "reasoning",
)
MOST_PREDICTED = 20  # with more outcomes than this, the second prompt asks for no prediction
Names = tuple[tuple[str, ...], tuple[str, ...]]


def action_names(game: Game, seat: int, labels: Sequence[str], version: int) -> Names:
    """What the prompt calls this seat's actions and the other's. `labels` is a style, or the names.

    Where the labels are amounts, only the seat's own are renamed, and the prompt says what each stands for.
    """
    side, style = game.side(seat), labels[0] if len(labels) == 1 else None
    if style == "game":
        return side.labels, side.other_labels
    if style == "meaningful":
        return (side.labels, side.other_labels) if side.amounts else _meaningful(game, seat, version)
    names = tuple(_NEUTRAL if style == "neutral" else labels)
    if style not in (None, "neutral") or len({name.casefold() for name in names}) < len(names):
        raise ValueError("labels must be game, neutral, meaningful, or a list of distinct names")
    needed = side.actions if side.amounts else max(side.payoffs.shape)
    if len(names) < needed or (style is None and len(names) > needed):
        raise DoesNotFit(f"it has {len(names)} labels, and the game needs {needed}")
    return names[: side.actions], side.other_labels if side.amounts else names[: side.other_actions]


def answers_in_numbers(side: Side) -> bool:
    """Whether the model would answer with numbers. One token may be only the start of a number."""
    asked = side.labels + side.other_labels if side.predicts else side.labels
    return side.amounts and any(label[0].isdigit() for label in asked)


def quoted(text: str) -> str:
    """A player's message, escaped so that it cannot look like a rule or like a chat template's markup."""
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub(r"[<\[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", escaped)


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
    """Renders the template for one seat. docs/llm-agents.md lists the variables that it gets.

    Attributes:
        own: the names of the seat's actions.
        other: the names of the other player's actions or, in a group, of the others' totals.
        renamed: under "own" and "other", the name for each of the game's labels, if the names differ.
        predicted: the labels with which the model predicts those; empty if it is not asked to.
        first_moves: for a first mover, the names of the moves whose answers it predicts.
    """

    def __init__(self, view: View, options: Options) -> None:
        self.version, self._options = options.version(view), options
        side = self._side = view.game.side(view.seat)
        if self.version == 1 and (view.talk or not fits_first_prompt(view)):
            subject = "talk" if view.talk else view.game.name
            advice = ", with a template made from prompt-2.jinja" if options.template else ""
            raise ValueError(f"prompt=1 has no words for {subject}: use prompt=2{advice}")
        self.own, self.other = action_names(view.game, view.seat, options.labels or ["game"], self.version)
        names = {"own": (side.labels, self.own), "other": (side.other_labels, self.other)}
        self.renamed = {
            whose: dict(zip(usual, given, strict=True))
            for whose, (usual, given) in names.items()
            if usual != given
        }
        self.source = text_file(options.template or Path(__file__).with_name(_TEMPLATES[self.version]))
        self.asks_reaction = self.version > 1 and side.is_two_by_two
        self.first_moves = (side.labels if side.amounts else self.own) if side.mu_rows > 1 else ()
        self.belief_is_a_curve = side.role == "proposer"
        self.predicted = self.other
        if not side.predicts or (self.version > 1 and side.other_actions > MOST_PREDICTED):
            self.predicted = ()
        elif self.version > 1 and options.labels == ["neutral"] and self.other[0].isdigit():
            unused = [letter for letter in _NEUTRAL if letter not in self.own]
            if len(unused) >= side.other_actions:  # so that no letter means two things
                self.predicted = tuple(unused[: side.other_actions])

    def render(self, view: View, reverse: bool, **question: Any) -> str:
        with _template_errors():
            return _template(self.source).render(self._variables(view, reverse, question)).strip()

    def reask(self, view: View, reverse: bool, unusable: UnusableReply, **question: Any) -> str:
        """What is said to a model whose reply cannot be used. A template words it in a macro `reask`."""
        variables = self._variables(
            view, reverse, question | {"problem": unusable.problem, "reason": str(unusable)}
        )
        with _template_errors():
            if macro := getattr(_template(self.source).make_module(variables), "reask", None):
                return str(macro()).strip()
        return f"That reply cannot be used: {unusable}. Answer again, in the form asked for."

    def _variables(self, view: View, reverse: bool, question: dict[str, Any]) -> dict[str, Any]:
        side, options = self._side, self._options
        own, other = (ordered(range(size), reverse) for size in side.payoffs.shape)
        first = 0 if options.window is None else max(len(view.history) - options.window, 0)
        said = self._messages_by_round(view)
        facts = {
            "story": options.story,
            "role": side.role,
            "players": side.players,
            "player": view.seat + 1,
            "rule": side.rule,
            "pie": view.game._parameters.get("pie"),
            "coded": self.own != side.labels and (side.amounts or self.version == 1),
            "options": [self._option(a) for a in own],
            "predicted": [
                {"label": self.predicted[y], "meaning": self.other[y]} for y in other if self.predicted
            ],
            "outcomes": [] if side.rule else [self._outcome(a, y) for a in own for y in other],
            "rounds": view.rounds if options.tell_rounds else None,
            "pool": described(
                view.pool or (), self.own, side.labels if side.role == "member" else self.other
            ),
            "continuation": view.continuation,
            "talk": view.talk,
            "message_limit": limits.MESSAGE_CHARACTERS,
            "history": [
                {"round": round + 1, "messages": said[round]} | self._outcome(*moves)
                for round, moves in enumerate(view.history[first:], first)
            ],
            "messages": said[view.round],
            "round": view.round + 1,
            "offer": None if view.offer is None else self.other[view.offer],
        }
        return facts | dict.fromkeys(_QUESTION_VARIABLES) | question

    def _messages_by_round(self, view: View) -> defaultdict[int, list[dict[str, Any]]]:
        by_round = defaultdict(list)
        for round, seat, text in view.messages:
            by_round[round].append({"player": seat + 1, "is_own": seat == view.seat, "text": quoted(text)})
        return by_round

    def _option(self, action: int) -> dict[str, Any]:
        side = self._side
        adds = side.other_labels[action] if side.role == "member" else None
        return {"label": self.own[action], "meaning": side.labels[action], "adds": adds}

    def _outcome(self, own: int, other: int) -> dict[str, Any]:
        side = self._side
        outcome: dict[str, Any] = {
            "own": self.own[own],
            "other": self.other[other],
            "payoff": f"{side.payoffs[own, other]:.15g}",
            "other_payoff": f"{side.other_payoffs[own, other]:.15g}",
        }
        if side.bargains:
            labels, (offer, answer) = (
                (side.other_labels, (other, own)) if side.seat else (side.labels, (own, other))
            )
            outcome |= {"offer": labels[offer], "accepted": bool(answer)}
        return outcome


def ordered(items: Sequence[Any], reverse: bool) -> list[Any]:
    return list(items)[:: -1 if reverse else 1]


@contextmanager
def _template_errors() -> Iterator[None]:
    try:
        yield
    except (jinja2.TemplateError, TypeError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise ValueError(f"the prompt template{line}: {error}") from None


@lru_cache(maxsize=8)
def _template(source: str) -> jinja2.Template:
    environment = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(source)
