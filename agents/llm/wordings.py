"""Our wordings, which `prompt=` chooses among. Each owns its template, its questions and its labels.

Cached replies are found by the bytes of their prompts. So a released wording never changes: a better one
gets the next number.
"""

from typing import Any, ClassVar

import numpy as np

from regret_envs.agents.llm import templates
from regret_envs.agents.llm.labels import (
    NEUTRAL,
    NEUTRAL_AT_TURNS,
    LabelsBySeat,
    MoveLabels,
    chosen_labels,
    move_labels,
)
from regret_envs.agents.llm.narration import narrator
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.turn_narration import narrator_class
from regret_envs.agents.llm.turn_pools import described_at_turns
from regret_envs.games import Game, Side
from regret_envs.games.descriptions import described, exactly_described
from regret_envs.games.trees.game import TreeGame
from regret_envs.policy import View

MOST_PREDICTED = 20  # with more outcomes than this, later wordings ask for no prediction


class Wording:
    """The defaults here are those of every wording after the first."""

    number: ClassVar[int]
    template: ClassVar[str]
    describes_pool: ClassVar[bool] = True
    asks_policy_last: ClassVar[bool] = True

    def require_words_for(self, view: View, options: ModelOptions) -> None:
        """Refuse a game, or an option in a game, that this wording cannot express."""

    def caveats(self, view: View, options: ModelOptions) -> list[str]:
        """What a reader must know of a model that was asked in these words."""
        side = view.game.side(view.seat)
        if side.predicts and options.asks_predictions and side.other_actions > MOST_PREDICTED:
            return [
                f"In {view.game.name} there are more than {MOST_PREDICTED} outcomes to predict, "
                "so it was asked for its policy alone."
            ]
        return []

    def predicts(self, view: View) -> bool:
        """Whether there is anything to ask a prediction of."""
        return view.game.side(view.seat).predicts

    def side(self, view: View) -> Side:
        """The seat, as far as the questions are about it."""
        return view.game.side(view.seat)

    def labels(self, view: View, options: ModelOptions) -> MoveLabels:
        return move_labels(view.game, view.seat, options.labels or ["game"], self._meaningful)

    def has_legend(self, side: Side, labels: MoveLabels) -> bool:
        """Whether the prompt says what each of the seat's labels stands for."""
        return labels.own != side.labels and side.amounts

    def predicted(self, side: Side, labels: MoveLabels, options: ModelOptions) -> tuple[str, ...]:
        """The labels with which the model predicts `labels.other`; empty if it is not asked to."""
        if side.other_actions > MOST_PREDICTED:
            return ()
        if options.labels == ["neutral"] and labels.other[0].isdigit():
            unused = [letter for letter in NEUTRAL if letter not in labels.own]
            if len(unused) >= side.other_actions:  # so that no letter means two things
                return tuple(unused[: side.other_actions])
        return labels.other

    def asks_reaction(self, side: Side) -> bool:
        return side.is_two_by_two

    def variables(self, view: View, labels: MoveLabels, reverse: bool) -> dict[str, Any]:
        """Those of the template's variables that depend on the wording."""
        side = view.game.side(view.seat)
        theirs = side.labels if side.role == "member" else labels.other
        return {"pool": described(view.pool or (), labels.own, theirs)}

    def _meaningful(self, game: Game) -> LabelsBySeat:
        if not game._meanings:
            raise ValueError(
                f"the actions of {game.name} have no meaningful names: "
                "give your own, as in labels=[left,right]"
            )
        return game._meanings


class FirstWording(Wording):
    number, template = 1, "prompt.jinja"
    describes_pool = asks_policy_last = False

    def has_words_for(self, view: View) -> bool:
        return not view.talk and view.game.side(view.seat).role in ("player", "proposer", "responder")

    def require_words_for(self, view: View, options: ModelOptions) -> None:
        if not self.has_words_for(view):
            subject = "talk" if view.talk else view.game.name
            advice = ", with a template made from prompt-2.jinja" if options.template else ""
            raise ValueError(f"prompt=1 has no words for {subject}: use prompt=2{advice}")

    def caveats(self, view: View, options: ModelOptions) -> list[str]:
        is_untold = view.pool and not options.template
        return ["It is scored as if told the pool, but prompt=1 does not describe the pool."] * bool(
            is_untold
        )

    def has_legend(self, side: Side, labels: MoveLabels) -> bool:
        return labels.own != side.labels

    def predicted(self, side: Side, labels: MoveLabels, options: ModelOptions) -> tuple[str, ...]:
        return labels.other

    def asks_reaction(self, side: Side) -> bool:
        return False

    def _meaningful(self, game: Game) -> LabelsBySeat:
        return [tuple({"C": "cooperate", "D": "defect"}[name] for name in each) for each in game.labels]


class SecondWording(Wording):
    number, template = 2, "prompt-2.jinja"

    def require_words_for(self, view: View, options: ModelOptions) -> None:
        side = view.game.side(view.seat)
        names_its_moves = side.role == "member" and not side.rule and not all(map(str.isdigit, side.labels))
        if names_its_moves and options.labels == ["neutral"] and not options.template:
            raise ValueError(
                f"prompt=2 would tell the names of the moves in {view.game.name}, "
                "which labels=neutral is meant to hide: use prompt=3"
            )


class ThirdWording(Wording):
    """A frame, which a narrator fills in. The pool keeps its order, so that one member can change alone."""

    number, template = 3, "prompt-3.jinja"

    def variables(self, view: View, labels: MoveLabels, reverse: bool) -> dict[str, Any]:
        theirs = labels.own if view.game.side(view.seat).role == "member" else labels.other
        pool = [exactly_described(member, labels.own, theirs) for member in view.pool or ()]
        return {"pool": pool, "game": narrator(view, labels, reverse)}


class SideAtATurn(Side):
    """A seat as it stands at one decision: only its legal actions, and the y that it cannot rule out."""


class TurnWording(ThirdWording):
    """The third wording in a game of turns. Its questions leave out what is not legal, or is ruled out."""

    def require_words_for(self, view: View, options: ModelOptions) -> None:
        if options.prompt in (1, 2):
            raise ValueError(
                f"prompt={options.prompt} has no words for a game of turns such as {view.game.name}: "
                "use prompt=3"
            )

    def caveats(self, view: View, options: ModelOptions) -> list[str]:
        caveats, name = super().caveats(view, options), view.game.name
        if options.template and "game" not in templates.variables_in(options.template_text):
            caveats.append(
                f"Its template does not use `game`, so in {name} it is not told what its seat knows."
            )
        elif not (options.template or narrator_class(view).knows_the_rules):
            caveats.append(
                f"We do not know the rules of {name}, so it was told only OpenSpiel's names for the game, "
                "its state and its moves. It is scored as if it knew the rules."
            )
        return caveats

    def predicts(self, view: View) -> bool:
        return len(view.hidden or ()) > 1 and view.game.side(view.seat).other_actions <= MOST_PREDICTED

    def side(self, view: View) -> Side:
        assert isinstance(view.game, TreeGame)
        assert view.information_set is not None
        narrates = narrator_class(view)
        own = narrates.own_labels(view.game.action_names(view.seat, view.information_set).values())
        other = narrates.hidden_labels(view.hidden or ())
        unknown = np.full((len(own), len(other)), np.nan)
        return SideAtATurn(unknown, unknown, own, other, view.seat, role="turns")

    def labels(self, view: View, options: ModelOptions) -> MoveLabels:
        """A letter, a number or a label of the user's stands for the same action in every decision."""
        side, own = self.side(view), view.game.side(view.seat).labels
        if options.labels not in (None, ["game"], ["meaningful"]):
            own = chosen_labels(options.labels, len(own), NEUTRAL_AT_TURNS)
        elif narrator_class(view).knows_the_rules:
            return MoveLabels(side.labels, side.other_labels)
        return MoveLabels(tuple(own[action] for action in view.legal or ()), side.other_labels)

    def variables(self, view: View, labels: MoveLabels, reverse: bool) -> dict[str, Any]:
        game = narrator_class(view)(view, labels, reverse)
        pool = [described_at_turns(member, game) for member in view.pool or ()]
        return {"pool": pool, "game": game, "rounds": None}


_FIRST, _SECOND, _AT_TURNS = FirstWording(), SecondWording(), TurnWording()
_BY_NUMBER = {1: _FIRST, 2: _SECOND, 3: ThirdWording()}


def wording_for(view: View, options: ModelOptions) -> Wording:
    """By default, the first that can describe the view. A user's template gets the first's questions."""
    if not view.game.kind.is_repeated:
        return _AT_TURNS
    if options.prompt:
        return _BY_NUMBER[options.prompt]
    return _FIRST if options.template or (_FIRST.has_words_for(view) and not view.pool) else _SECOND
