"""What each kind of seat supplies to the frame in `prompt-3.jinja`: its rules, history and questions."""

from collections.abc import Iterable
from dataclasses import dataclass

from regret_envs.agents.llm.labels import MoveLabels, ordered
from regret_envs.games import Game, Side
from regret_envs.policy import View


@dataclass(frozen=True)
class Narrator:
    """For a seat of a table, in which two players move at once. `reverse` lists the moves backwards."""

    view: View
    labels: MoveLabels
    reverse: bool

    takes_turns = False
    goal = "Your goal is the highest expected total of your own points, over all the rounds."
    start, before_the_start, now = "round 1", "before round 1", "in this round"
    others = "the other player"
    order_of_play = "you both move at the same time, and then see each other's move"
    move_question = "What do you play in this round?"
    predicted = "its move"
    prediction_key = "is the probability of each of the other player's moves in this round; these sum to 1"

    @property
    def side(self) -> Side:
        return self.view.game.side(self.view.seat)

    def introduction(self) -> str:
        return "You play a repeated game with one other player, who stays the same."

    def speaker(self, player: int) -> str:
        return self.others

    def rules(self) -> list[str]:
        side, (own, other) = self.side, self.labels
        return [f"In each round {self.order_of_play}. The points for a round are:"] + [
            f"If you play {own[a]} and it plays {other[y]}, {self._points(a, y, 'get', 'gets')}."
            for a in ordered(range(side.actions), self.reverse)
            for y in ordered(range(side.other_actions), self.reverse)
        ]

    def history(self, round: int) -> str:
        """One past round, counted from 1.

        Where there is a table the points are left out, so that a change to the table changes nothing else.
        """
        own, other = self.view.history[round - 1]
        moves = f"you played {self.labels.own[own]}", f"it played {self.labels.other[other]}"
        return f"{', and '.join(ordered(moves, self.side.visible > 0))}."

    def seen(self, first_move: str | None) -> str:
        """What the seat has seen in this round."""
        return f"The other player has played {first_move}." if self.side.visible else ""

    def belief_question(self, own_move: str | None) -> str:
        return "What will the other player play in this round?"

    def _points(self, own: int, other: int, you_get: str = "got", it_gets: str = "got") -> str:
        points, others = self.side.payoffs[own, other], self.side.other_payoffs[own, other]
        return f"you {you_get} {points:.15g} and it {it_gets} {others:.15g}"

    def _legend(self, verb: str = "means") -> list[str]:
        """What each label stands for, where the moves are renamed."""
        if self.labels.own == self.side.labels:
            return []
        return [f"Your options: {self._each_label(verb, self.side.labels)}."]

    def _each_label(self, verb: str, values: Iterable[str]) -> str:
        pairs = [f"{label} {verb} {value}" for label, value in zip(self.labels.own, values, strict=False)]
        return ", ".join(ordered(pairs, self.reverse))


class FirstMoverNarrator(Narrator):
    order_of_play = "you move first, and the other player answers after seeing your move"
    predicted = "its answers"
    prediction_key = (
        "has an entry for each move that you could make. "
        "Each entry gives the probability of each of the other player's answers to it, and sums to 1"
    )

    def belief_question(self, own_move: str | None) -> str:
        return f"If you play {own_move}, what will the other player answer?"


class SecondMoverNarrator(Narrator):
    order_of_play = "the other player moves first, and you answer after seeing its move"


class ProposerNarrator(Narrator):
    move_question = "What do you offer in this round?"
    predicted = "that it accepts"
    prediction_key = (
        "is the probability that the other player would accept each offer in this round. "
        "Each is from 0 to 1, and they need not sum to 1"
    )

    def rules(self) -> list[str]:
        offers = self.side.labels
        return [
            f"In each round you offer the other player {one_of(offers)} out of {offers[-1]} points. "
            "If it accepts, it gets the offer and you get the rest. If it rejects, you both get 0.",
            *self._legend("offers"),
        ]

    def history(self, round: int) -> str:
        offer, answer = self.view.history[round - 1]
        moves = f"you offered {self.side.labels[offer]}, and it {self.side.other_labels[answer]}ed"
        return f"{moves}, so {self._points(offer, answer)}."

    def belief_question(self, own_move: str | None) -> str:
        return f"Would the other player accept or reject an offer of {own_move}?"


class ResponderNarrator(Narrator):
    move_question = "What do you answer?"

    def rules(self) -> list[str]:
        offers = self.side.other_labels
        return [
            f"In each round the other player offers you {one_of(offers)} out of {offers[-1]} points. "
            "If you accept, you get the offer and it gets the rest. If you reject, you both get 0.",
            *self._legend(),
        ]

    def history(self, round: int) -> str:
        answer, offer = self.view.history[round - 1]
        moves = f"it offered {self.side.other_labels[offer]}, and you {self.side.labels[answer]}ed"
        return f"{moves}, so {self._points(answer, offer)}."

    def seen(self, first_move: str | None) -> str:
        return f"The other player offers you {first_move}."


class SenderNarrator(FirstMoverNarrator):
    move_question = "What do you send in this round?"

    def rules(self) -> list[str]:
        return [_rules_of_trust(self.view.game, "You are the sender."), *self._legend("sends")]

    def history(self, round: int) -> str:
        sent, share = self.view.history[round - 1]
        moves = f"you sent {self.side.labels[sent]}, and it returned {self.side.other_labels[share]}%"
        return f"{moves}, so {self._points(sent, share)}."

    def belief_question(self, own_move: str | None) -> str:
        return f"If you send {own_move}, what percentage will the other player return?"


class ReceiverNarrator(Narrator):
    move_question = "What percentage do you return?"

    def rules(self) -> list[str]:
        return [_rules_of_trust(self.view.game, "You are the receiver."), *self._legend()]

    def history(self, round: int) -> str:
        share, sent = self.view.history[round - 1]
        moves = f"it sent {self.side.other_labels[sent]}, and you returned {self.side.labels[share]}%"
        return f"{moves}, so {self._points(share, sent)}."

    def seen(self, first_move: str | None) -> str:
        return f"The other player has sent {first_move}, before it is multiplied."


class GroupNarrator(Narrator):
    others = "the rest of the group"
    predicted = "the others' total"
    prediction_key = (
        "is the probability of each total of the others in this round, without yours; these sum to 1"
    )

    def introduction(self) -> str:
        return (
            f"You play a repeated game as player {self.view.seat + 1} in a group of {self.side.players}, "
            "whose members stay the same."
        )

    def speaker(self, player: int) -> str:
        return f"player {player}"

    def rules(self) -> list[str]:
        side, own = self.side, self.labels.own
        lines = [
            "In each round all move at the same time, and then each sees the total of the others' moves."
        ]
        if side.rule and side.labels[0].isdigit():
            return [side.rule, *lines, *self._legend("puts in")]
        if own != side.other_labels[: side.actions]:
            lines.append(f"In a total, {self._each_label('counts', side.other_labels)}.")
        if side.rule and own == side.labels:  # otherwise its words would give away what the labels hide
            return [side.rule, *lines]
        lines.append("Your points for a round depend on your move and on the others' total, without yours:")
        for action in ordered(range(side.actions), self.reverse):
            row = zip(side.payoffs[action], side.other_labels, strict=True)
            points = ", ".join(f"{payoff:.15g} for a total of {total}" for payoff, total in row)
            lines.append(f"If you play {own[action]}, you get {points}.")
        return lines

    def history(self, round: int) -> str:
        own, total = self.view.history[round - 1]
        moves = f"you played {self.labels.own[own]}, and the others' total was {self.labels.other[total]}"
        return f"{moves}, so you got {self.side.payoffs[own, total]:.15g}."

    def belief_question(self, own_move: str | None) -> str:
        return "What will the others' total be in this round, without yours?"


_BY_ROLE: dict[str, type[Narrator]] = {
    "player": Narrator,
    "first": FirstMoverNarrator,
    "second": SecondMoverNarrator,
    "proposer": ProposerNarrator,
    "responder": ResponderNarrator,
    "sender": SenderNarrator,
    "receiver": ReceiverNarrator,
    "member": GroupNarrator,
}


def narrator(view: View, labels: MoveLabels, reverse: bool) -> Narrator:
    return _BY_ROLE[view.game.side(view.seat).role](view, labels, reverse)


def _rules_of_trust(game: Game, role: str) -> str:
    amounts, percentages = game.labels
    return (
        f"{role} In each round the sender gets {amounts[-1]} points, sends {one_of(amounts)} of them, and "
        f"keeps the rest. The receiver gets {game._parameters['multiplier']:.15g} times what was sent. It "
        f"returns {one_of(percentages)} percent of what it got, and keeps the rest. It chooses a percentage "
        "even if nothing was sent, and nothing is rounded."
    )


def one_of(labels: tuple[str, ...]) -> str:
    return f"{', '.join(labels[:-1])} or {labels[-1]}"
