"""Our wordings, which `prompt=` chooses among. Each owns its template, its questions and its labels.

Cached replies are found by the bytes of their prompts. So a released wording never changes: a better one
gets the next number.
"""

from typing import Any, ClassVar

from regret_envs.agents.llm.labels import NEUTRAL, LabelsBySeat, MoveLabels, move_labels
from regret_envs.agents.llm.narration import narrator
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.games import Game, Side
from regret_envs.games.descriptions import described, exactly_described
from regret_envs.policy import View

MOST_PREDICTED = 20  # with more outcomes than this, later wordings ask for no prediction


class Wording:
    """The defaults here are those of every wording after the first."""

    template: ClassVar[str]
    describes_pool: ClassVar[bool] = True
    asks_policy_last: ClassVar[bool] = True

    def require_words_for(self, view: View, options: ModelOptions) -> None:
        """Refuse a game, or an option in a game, that this wording cannot express."""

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
    template = "prompt.jinja"
    describes_pool = asks_policy_last = False

    def has_words_for(self, view: View) -> bool:
        return not view.talk and view.game.side(view.seat).role in ("player", "proposer", "responder")

    def require_words_for(self, view: View, options: ModelOptions) -> None:
        if not self.has_words_for(view):
            subject = "talk" if view.talk else view.game.name
            advice = ", with a template made from prompt-2.jinja" if options.template else ""
            raise ValueError(f"prompt=1 has no words for {subject}: use prompt=2{advice}")

    def has_legend(self, side: Side, labels: MoveLabels) -> bool:
        return labels.own != side.labels

    def predicted(self, side: Side, labels: MoveLabels, options: ModelOptions) -> tuple[str, ...]:
        return labels.other

    def asks_reaction(self, side: Side) -> bool:
        return False

    def _meaningful(self, game: Game) -> LabelsBySeat:
        return [tuple({"C": "cooperate", "D": "defect"}[name] for name in each) for each in game.labels]


class SecondWording(Wording):
    template = "prompt-2.jinja"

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

    template = "prompt-3.jinja"

    def variables(self, view: View, labels: MoveLabels, reverse: bool) -> dict[str, Any]:
        theirs = labels.own if view.game.side(view.seat).role == "member" else labels.other
        pool = [exactly_described(member, labels.own, theirs) for member in view.pool or ()]
        return {"pool": pool, "game": narrator(view, labels, reverse)}


_FIRST, _SECOND = FirstWording(), SecondWording()
_BY_NUMBER = {1: _FIRST, 2: _SECOND, 3: ThirdWording()}


def wording_for(view: View, options: ModelOptions) -> Wording:
    """By default, the first that can describe the view. A user's template gets the first's questions."""
    if options.prompt:
        return _BY_NUMBER[options.prompt]
    return _FIRST if options.template or (_FIRST.has_words_for(view) and not view.pool) else _SECOND


def wording_number(view: View, options: ModelOptions) -> int:
    return next(number for number, each in _BY_NUMBER.items() if each is wording_for(view, options))
