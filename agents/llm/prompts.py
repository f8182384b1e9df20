"""Prompts. They are made from the view alone, so they cannot reveal which opponent is playing."""

import json
import re
from collections import defaultdict
from typing import Any

from regret_envs import limits
from regret_envs.agents.llm import templates
from regret_envs.agents.llm.labels import ordered
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.replies import UnusableReply
from regret_envs.agents.llm.wordings import wording_for
from regret_envs.policy import View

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


def quoted(text: str) -> str:
    """A player's message, escaped so that it cannot look like a rule or like a chat template's markup."""
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub(r"[<\[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", escaped)


class Prompter:
    """Renders the template for one seat. docs/prompts.md lists the variables that it gets.

    In a game of turns it serves one decision, and knows only the legal actions and the possible y.

    Attributes:
        side: the seat that the questions are about.
        own: the names of the seat's actions.
        other: the names of the other player's actions or, in a group, of the others' totals.
        renamed: under "own" and "other", the name for each of the game's labels, if the names differ.
        predicted: the labels with which the model predicts those; empty if it is not asked to.
        first_moves: for a first mover, the names of the moves whose answers it predicts.
    """

    def __init__(self, view: View, options: ModelOptions) -> None:
        wording = self.wording = wording_for(view, options)
        side, self._options = wording.side(view), options
        wording.require_words_for(view, options)
        self.side, self._labels = side, wording.labels(view, options)
        self.own, self.other = self._labels
        self.renamed = self._labels.renamed(side)
        self.source = options.template_text if options.template else templates.built_in(wording.template)
        predicts = wording.predicts(view) and options.asks_predictions
        self.predicted = wording.predicted(side, self._labels, options) if predicts else ()
        self.asks_reaction = predicts and wording.asks_reaction(side)
        self.first_moves = (side.labels if side.amounts else self.own) if side.mu_rows > 1 else ()
        self.belief_is_a_curve = predicts and side.role == "proposer"

    def render(self, view: View, reverse: bool, **question: Any) -> str:
        return templates.render(self.source, self._variables(view, reverse, question))

    def reask(self, view: View, reverse: bool, unusable: UnusableReply, **question: Any) -> str:
        """What is said to a model whose reply cannot be used. A template words it in a macro `reask`."""
        question |= {"problem": unusable.problem, "reason": str(unusable)}
        own = templates.render_macro(self.source, "reask", self._variables(view, reverse, question))
        usual = f"That reply cannot be used: {unusable}. Answer again, in the form asked for."
        return usual if own is None else own

    def _variables(self, view: View, reverse: bool, question: dict[str, Any]) -> dict[str, Any]:
        side, options = self.side, self._options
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
            "coded": self.wording.has_legend(side, self._labels),
            "options": [self._option(a) for a in own],
            "predicted": [
                {"label": self.predicted[y], "meaning": self.other[y]} for y in other if self.predicted
            ],
            "outcomes": [] if side.rule or view.legal else [self._outcome(a, y) for a in own for y in other],
            "rounds": view.rounds if options.tell_rounds else None,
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
        facts |= self.wording.variables(view, self._labels, reverse)
        return facts | dict.fromkeys(_QUESTION_VARIABLES) | question

    def _messages_by_round(self, view: View) -> defaultdict[int, list[dict[str, Any]]]:
        by_round = defaultdict(list)
        for round, seat, text in view.messages:
            by_round[round].append({"player": seat + 1, "is_own": seat == view.seat, "text": quoted(text)})
        return by_round

    def _option(self, action: int) -> dict[str, Any]:
        side = self.side
        adds = side.other_labels[action] if side.role == "member" else None
        return {"label": self.own[action], "meaning": side.labels[action], "adds": adds}

    def _outcome(self, own: int, other: int) -> dict[str, Any]:
        side = self.side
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
