"""Following one recorded hand through the rules, to the history in which it ends."""

from collections.abc import Sequence
from functools import cache, partial

from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.named import LeducPoker, Poker
from regret_envs.games.trees.openspiel import NEVER_MOVED
from regret_envs.games.trees.tree import CHANCE, END
from regret_envs.logs.parse.hand_words import APART, MARKED, HandWord, Vocabulary, names_of

SEATS = "the first seat", "the second seat"
_LONGEST_CELL = 10**5


class HandError(ValueError):
    """`key` is that of the column at fault."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class UnreadableHand(HandError):
    """A cell has a word that is not known."""


class HandReader:
    """
    Attributes:
        saw_numbers: whether any card so far was a number.
    """

    def __init__(self, game: TreeGame, cards: Vocabulary, moves: Vocabulary) -> None:
        self._game, self._tree, self._cards, self._moves = game, game.tree, cards, moves
        self._both, self.saw_numbers = moves | cards, False
        self._names = cache(partial(names_of, game))
        self._child, self._split = cache(self._find_child), cache(_split)

    def last_history(self, actions: str, cards: str | None = None, is_swapped: bool = False) -> int:
        """Without `cards`, they stand among the `actions`, each where it was dealt.

        With `is_swapped`, the second seat's card is given before the first's.
        """
        moves = self._split(self._both if cards is None else self._moves, "actions", actions)
        deals = moves if cards is None else self._split(self._cards, "cards", cards)
        to_play, deals = iter(moves), [*deals[1::-1], *deals[2:]] if is_swapped else deals
        to_deal, cards_key = (to_play, "actions") if cards is None else (iter(deals), "cards")
        mark = _gap_between_rounds(moves)
        history, dealt, played, follows_a_deal = 0, list[str](), list[str](), True
        while (mover := self._tree.mover[history]) != END:
            if mover == CHANCE:
                dealt.append(self._card(next(to_deal, None), cards_key, len(dealt)))
                history = self._child(history, dealt[-1], cards_key)
            elif self._is_a_formality(history):
                history = int(self._tree.first_child[history])
            else:
                word = self._move(next(to_play, None), history, played)
                if word.gap >= mark and not follows_a_deal:
                    raise HandError(
                        "actions",
                        f"it marks a new round before move {len(played) + 1}, "
                        f"{word.text!r}, but by the rules none begins there",
                    )
                played.append(word.text)
                history = self._child(history, word.text, "actions")
            follows_a_deal = mover == CHANCE
        if extra := next(to_play, None):
            raise HandError(
                "actions", f"the hand is over after {len(played)} moves, but {extra.text!r} follows them"
            )
        self._check_the_deal(dealt, [word.text for word in to_deal], cards_key)
        return history

    def _card(self, word: HandWord | None, key: str, number: int) -> str:
        if word and word.text in self._cards.meanings:
            self.saw_numbers |= word.text in self._cards.numbers
            return word.text
        if isinstance(self._game, Poker):
            whose = f"{SEATS[number]}'s card" if number < len(SEATS) else "the board card"
            raise HandError(key, f"{whose} is missing. Give the first seat's, the second's, then any board")
        raise HandError(key, f"deal {number + 1} is missing. Give all of chance's outcomes, in order")

    def _move(self, word: HandWord | None, history: int, played: Sequence[str]) -> HandWord:
        if word is None:
            raise HandError("actions", f"the hand is not finished: {self._situation(history)}")
        if word.text not in self._moves.meanings:
            raise HandError("actions", f"move {len(played) + 1} is missing: {self._situation(history)}")
        pair = word.text, *played[:1]
        if any(each in self._moves.numbers for each in pair) and not all(map(str.isdigit, pair)):
            raise HandError(
                "actions",
                f"it mixes {pair[1]!r} with {pair[0]!r}, so a number could be a move, an amount or a player. "
                "Give the moves alone, all as words or all as numbers",
            )
        return word

    def _find_child(self, history: int, word: str, key: str) -> int:
        is_a_deal = self._tree.mover[history] == CHANCE
        meanings = (self._cards if is_a_deal else self._moves).meanings[word]
        found = [child for child in self._children(history) if meanings & self._names(child)]
        if len(found) == 1:
            return found[0]
        if found:
            raise HandError(
                key,
                f"{word!r} is the name of one {'deal' if is_a_deal else 'move'}, and the number of another. "
                f"List the log's own in OpenSpiel's order, with --{'card-' * int(is_a_deal)}labels",
            )
        so_far = ", ".join(map(self._game.move_name, self._tree.path(history))) or "nothing"
        if is_a_deal:
            raise HandError(key, f"the deal is impossible: {word!r} cannot come after {so_far}")
        raise HandError(key, f"{word!r} cannot come after {so_far}: {self._situation(history)}")

    def _check_the_deal(self, dealt: list[str], left: list[str], key: str) -> None:
        """A log may give the board card of a hand that ended before it."""
        has_a_board = isinstance(self._game, LeducPoker)
        if len(cards := dealt + left) > (most := 3 if has_a_board else len(dealt)):
            raise HandError(key, f"it has {len(cards)} cards, and the rules deal {most}")
        self.saw_numbers |= not self._cards.numbers.isdisjoint(left)
        singles = [self._cards.single_cards.get(word) for word in cards]
        for place, single in enumerate(singles):
            if single and single in singles[:place]:
                raise HandError(key, f"the deal is impossible: the card {cards[place]!r} is dealt twice")
        if left and len({min(self._cards.meanings[word]) for word in cards}) == 1:
            raise HandError(key, "the deal is impossible: it has three cards of one rank")

    def _situation(self, history: int) -> str:
        options = [self._game.move_name(child) for child in self._children(history)]
        return f"{SEATS[self._tree.mover[history]]} is to move, and can play {' or '.join(options)[:300]}"

    def _children(self, history: int) -> range:
        return range(self._tree.first_child[history], self._tree.first_child[history + 1])

    def _is_a_formality(self, history: int) -> bool:
        """The move at the end that a seat is given if it had none. No log has it."""
        seat, known = int(self._tree.mover[history]), int(self._tree.information_set[history])
        return self._tree.information[seat][known].endswith(NEVER_MOVED)


def _gap_between_rounds(moves: Sequence[HandWord]) -> int:
    """The least gap that says that a betting round has ended."""
    gaps = {word.gap for word in moves[1:]}
    if len(gaps) <= 1:  # all are set apart alike, so no gap says anything
        return MARKED + 1
    return MARKED if MARKED in gaps else APART


def _split(vocabulary: Vocabulary, key: str, cell: str) -> list[HandWord]:
    if len(cell) > _LONGEST_CELL:
        raise HandError(key, f"it has more than {_LONGEST_CELL:,} characters, which is the limit for a hand")
    try:
        return vocabulary.split(cell)
    except ValueError as error:
        raise UnreadableHand(key, str(error)) from None
