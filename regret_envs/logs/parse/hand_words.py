"""The words for the cards and the moves of a hand, and splitting a cell into them."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np

from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.named import RANKS, LeducPoker, LiarsDice, Poker
from regret_envs.games.trees.tree import CHANCE
from regret_envs.logs.formats.cell_text import as_text, tidy
from regret_envs.logs.formats.literals import structure

RUN_TOGETHER, APART, MARKED = range(3)  # what can stand between two words
BLANK = "?"
_BLANKS = BLANK, "??", "-", "_", "na", "n/a", "nan", "null", "none", "-1", "-10000"  # the last is OpenSpiel's
_BETWEEN = r"(?<=[^\s,;])(?:-| - )(?=[^\s,;])|[-=]>|\.$"
_SEPARATORS = r"""\s,;:>→\[\]()'"“”\u2018\u2019"""
_SUITS = {"spades": "s♠♤", "hearts": "h♥♡", "diamonds": "d♦♢", "clubs": "c♣♧"}
_POKER_MOVES = {
    "check": "checks checked c k x",
    "call": "calls called c",
    "bet": "bets b",
    "raise": "raises raised reraise re-raise r",
    "fold": "folds folded f",
    "pass": "passes passed p",
}


class HandWord(NamedTuple):
    text: str
    gap: int  # before it


class Vocabulary:
    """
    Attributes:
        meanings: for each word, the names of what it can stand for. `#2` is OpenSpiel's number 2.
        numbers: the words that are numbers, where the rules have other names.
        single_cards: for a word that stands for one card of the deck, and not for a rank, that card.
    """

    def __init__(
        self,
        meanings: Mapping[str, set[str]],
        advice: str,
        numbers: Iterable[str] = (),
        single_cards: Mapping[str, str] | None = None,
    ) -> None:
        self.meanings, self._advice = meanings, advice
        self.numbers, self.single_cards = set(numbers), single_cards or {}
        self._has_long_numbers = any(word.isdigit() and len(word) > 1 for word in meanings)
        words = "|".join(map(re.escape, sorted({*meanings, *_BLANKS}, key=len, reverse=True)))
        self._token = re.compile(rf"{_BETWEEN}|({words})|([/|])|[{_SEPARATORS}]|(.)")

    def __or__(self, other: "Vocabulary") -> "Vocabulary":
        """It only splits a cell that holds words of both."""
        return Vocabulary({**self.meanings, **other.meanings}, f"{self._advice}. {other._advice}")

    def split(self, cell: str) -> list[HandWord]:
        """Blanks at the end are left out."""
        text = re.sub(r"(^|,) ?(?=,)", rf"\1{BLANK}", spelled(_flattened(cell)))
        words, gap = list[HandWord](), APART
        for found in self._token.finditer(text):
            word, mark, stray = found.groups()
            is_joined = gap == RUN_TOGETHER and word and (words[-1].text + word).isdigit()
            if stray or (is_joined and self._has_long_numbers):
                chunks = re.finditer(rf"[^{_SEPARATORS}/|]+", text)
                chunk = next(each[0] for each in chunks if each.end() > found.start())
                raise ValueError(f"{chunk[:40]!r} cannot be read. {self._advice}")
            if word:
                words.append(HandWord(word if word in self.meanings else BLANK, gap))
            gap = RUN_TOGETHER if word else max(gap, MARKED if mark else APART)
        while words and words[-1].text not in self.meanings:
            words.pop()
        return words


def spelled(text: str) -> str:
    """Without letter case, the sign that makes a suit an emoji, or the .0 of a whole number."""
    return re.sub(r"(?<=\d)\.0+(?!\d)|\ufe0f", "", tidy(text).casefold())


def move_words(game: TreeGame, labels: Sequence[str] | None) -> Vocabulary:
    count = game.tree.actions
    if labels is not None:
        return Vocabulary(_labelled(labels, "labels", [count]), f"The moves are {_shown(labels)}")
    names = {*_names_in_the_rules(game, of_chance=False), *filterfalse(str.isdigit, game.labels[0])}
    meanings = {name: {name} for name in names}
    if is_poker := isinstance(game, Poker):
        for name, forms in _POKER_MOVES.items():
            for form in (name, *forms.split()):
                meanings.setdefault(form, set()).add(name)
    usual = _shown(list(_POKER_MOVES) if is_poker else game.labels[0])
    advice = f"The moves are {usual}. If the log has other names for them, give --labels"
    advice += ". Leave out the sizes of bets, which the rules fix" * is_poker
    numbers = {word: {f"#{word}", word} for word in _counting(0, count)}
    return Vocabulary(meanings | numbers, advice, numbers.keys() - names)


def card_words(game: TreeGame, labels: Sequence[str], are_given: bool) -> Vocabulary:
    """`labels` name chance's outcomes in order, or in Leduc each card of the deck.

    Unless they `are_given` by the user they are numbers, and the usual names count too.
    """
    outcomes, is_poker = _outcomes(game), isinstance(game, Poker)
    words = _labelled(labels, "card_labels", [outcomes, *[2 * outcomes] * isinstance(game, LeducPoker)])
    meanings, single_cards = dict[str, set[str]](), dict[str, str]()
    for number, word in enumerate(words):
        as_openspiel_prints = [f"deal:{word}", f"chance outcome:{word}"] * (is_poker and word == str(number))
        for form in (word, *as_openspiel_prints):
            meanings[form] = {f"#{number * outcomes // len(words)}"}
            single_cards |= {form: word} if len(words) > outcomes else {}
    numbers = [] if are_given else list(meanings)
    if is_poker:
        for rank, name in enumerate(() if are_given else RANKS):
            meanings[name] = meanings[name[0]] = {f"#{rank}"}
        for word in [word for word in meanings if word.isalpha() and word not in single_cards]:
            for form, suit in _with_suits(word, taken=words):
                meanings[form], single_cards[form] = meanings[word], f"{min(meanings[word])} {suit}"
    elif not are_given:
        for name in _names_in_the_rules(game, of_chance=True):
            meanings.setdefault(name, set()).add(name)
    advice = f"The cards are {'J, Q, K, or ' * (is_poker and not are_given)}{_shown(labels)}"
    advice += ". If the log has other names for them, give --card-labels, the lowest first" * (not are_given)
    advice += ". For dice with more sides, add sides= to the game" * isinstance(game, LiarsDice)
    return Vocabulary(meanings, advice if labels else f"{game.name} has no cards", numbers, single_cards)


def numberings(game: TreeGame) -> tuple[list[list[str]], list[list[str]]]:
    """The ways to number the cards that are read without a flag; and others, which can only raise a doubt."""
    from_0, from_1 = (_counting(first, _outcomes(game)) for first in (0, 1))
    if isinstance(game, LeducPoker):
        return [from_0, _counting(0, 2 * len(RANKS))], [from_1]
    return [from_0, *[from_1] * isinstance(game, LiarsDice)], []


def names_of(game: TreeGame, history: int) -> set[str]:
    """Each name of the deal or the move that led to this history."""
    tree = game.tree
    names = {f"#{tree.move[history]}", spelled(tree.names[tree.name[history]])}
    if tree.mover[tree.parent[history]] != CHANCE:
        names.add(spelled(ours := game.move_name(history)))
        if isinstance(game, Poker):
            names.add({"check": "pass", "bet": "raise"}.get(ours, ours))
    return names


def _flattened(cell: Any) -> str:
    """A list as text, with a mark after each list inside it."""
    value = structure(cell)
    if isinstance(value, dict):
        raise ValueError(
            f"{as_text(value)[:60]!r} has fields, and a list is needed. Map the fields in their order, "
            "as in cards=[deal.ann,deal.bob] or actions=turns[*].move"
        )
    if not isinstance(value, list):
        return as_text(value)
    items = list(map(structure, value))
    return " , ".join(
        f"/ {_flattened(item)} /" if isinstance(item, list) else _flattened(item).strip() or BLANK
        for item in items
    )


def _with_suits(rank: str, taken: Container[str]) -> Iterable[tuple[str, str]]:
    """A letter that is `taken` is no suit: with the ranks A, B and C, AC is two cards."""
    for suit, signs in _SUITS.items():
        forms = [f"{rank} of {suit}", f"{rank} {suit}", *(f"{rank} {sign}" for sign in signs[1:])]
        forms += [form for sign in signs if sign not in taken for form in (rank + sign, sign + rank)]
        yield from ((form, suit) for form in forms if form not in taken)


def _labelled(labels: Sequence[str], option: str, counts: Sequence[int]) -> dict[str, set[str]]:
    meanings = {spelled(str(label)): {f"#{number}"} for number, label in enumerate(labels)}
    if len(meanings) < len(labels) or len(labels) not in counts or "" in meanings:
        raise ValueError(
            f"{option} must be {' or '.join(map(str, counts))} distinct names, not {_shown(labels)}"
        )
    return meanings


def _names_in_the_rules(game: TreeGame, of_chance: bool) -> set[str]:
    tree = game.tree
    used = np.unique(tree.name[1:][(tree.mover[tree.parent[1:]] == CHANCE) == of_chance])
    return {spelled(tree.names[name]) for name in used} - {""}


def _outcomes(game: TreeGame) -> int:
    tree = game.tree
    return int(tree.move[1:][tree.mover[tree.parent[1:]] == CHANCE].max(initial=-1)) + 1


def _counting(first: int, count: int) -> list[str]:
    return [str(first + number) for number in range(count)]


def _shown(names: Sequence[str]) -> str:
    return ", ".join(str(name)[:20] for name in names[:12]) + ", …" * (len(names) > 12)
