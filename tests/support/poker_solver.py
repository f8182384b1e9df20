"""A mock model that sees only the text of a poker prompt, and solves it by plain recursion.

It imports nothing of ours. So where it finds the best move, the prompt holds all that is needed.
"""

import json
import re
from collections import Counter, defaultdict
from functools import cache

RANKS = ["jack", "queen", "king"]
_PAST = {"checked": "check", "bet": "bet", "called": "call", "raised": "raise"}


class Table:
    """The rules and the pool, from the part of a prompt that never changes. A hand is its public events."""

    def __init__(self, text):
        self.copies = int(re.search(r"deck has (\d) cards", text)[1]) // 3
        self.ante = int(re.search(r"puts (\d) chip in the pot", text)[1])
        if sizes := re.search(r"adds (\d) chips in the first round, and (\d) in the second", text):
            assert "the first player opens both" in text
            self.most_bets = len(re.search(r"A round allows (.*?)\.", text)[1].split(" and "))
        else:
            sizes, self.most_bets = re.search(r"A bet is (\d) chip\. Nobody may raise", text), 1
        self.sizes = [int(size) for size in sizes.groups()]
        self.seat = ["first", "second"].index(re.search(r"You are the (\w+) player", text)[1])
        self.before_the_board = dict(re.findall(r"(jack|queen|king) (?:is )?a (\w+) hand", text))
        self.pair, self.higher, self.lower = (
            (found := re.search(rf"{words} a (\w+) hand", text)) and found[1]
            for words in ("a pair is", "the higher is then", "the lower")
        )
        self.rules = [self._rule(words) for words in re.findall(r"(?:Rule \d|to the end): It (.*)", text)]
        self.value, self.standing = cache(self.value), cache(self.standing)

    def _rule(self, words):
        wishes = {strength: wish for wish, strength in re.findall(r"(\w+)s with (any|a \w+) hand", words)}
        noise = re.search(r"with probability ([\d.]+) it makes another legal move instead", words)
        return wishes, float(noise[1]) if noise else 0.0

    def standing(self, events):
        """The board, this round's moves, and each player's chips."""
        board, moves, chips = None, [], [self.ante] * 2
        for event in events:
            if event in RANKS:
                board, moves = event, []
                continue
            mover = len(moves) % 2
            if event != "fold":
                chips[mover] = max(chips) + (event in ("bet", "raise")) * self.sizes[board is not None]
            moves.append(event)
        return board, moves, chips

    def legal(self, moves):
        bets = moves.count("bet") + moves.count("raise")
        return ["fold", "call", "raise"][: 2 + (bets < self.most_bets)] if bets else ["check", "bet"]

    def chances(self, member, card, board, moves):
        (wishes, noise), legal = self.rules[member], self.legal(moves)
        strength = self.before_the_board.get(card)
        if board:
            is_higher = card == [rank for rank in RANKS if rank != board][-1]
            strength = self.pair if card == board else self.higher if is_higher else self.lower
        wish = wishes.get("any") or wishes[f"a {strength}"]
        if "check" in legal:
            wish = "bet" if wish == "raise" else "check"
        wish = wish if wish in legal else "call"
        return {move: 1 - noise if move == wish else noise / (len(legal) - 1) for move in legal}

    def weights(self, own, events):
        """For each card of the other's and each member, the chance of it and of the events."""
        left, found = Counter(RANKS * self.copies) - Counter([own]), {}
        for card in left:
            for member in range(len(self.rules)):
                weight, rest = left[card] / left.total() / len(self.rules), left - Counter([card])
                for number, event in enumerate(events):
                    board, moves, _ = self.standing(events[:number])
                    if event in RANKS:
                        weight *= rest[event] / rest.total()
                    elif len(moves) % 2 != self.seat:
                        weight *= self.chances(member, card, board, moves)[event]
                found[card, member] = weight
        return found

    def value(self, own, events):
        """The best expected points from here, times the chance of the events."""
        board, moves, chips = self.standing(events)
        is_over = moves[-1:] in (["fold"], ["call"]) or moves == ["check", "check"]
        if not is_over:
            values = [self.value(own, (*events, move)) for move in self.legal(moves)]
            return max(values) if len(moves) % 2 == self.seat else sum(values)
        if moves[-1] != "fold" and not board and len(self.sizes) == 2:
            return sum(self.value(own, (*events, rank)) for rank in RANKS)
        total = 0.0
        for (card, _), weight in self.weights(own, events).items():
            mine, its = ((each == board, RANKS.index(each)) for each in (own, card))
            if moves[-1] == "fold":
                mine, its = len(moves) % 2 == self.seat, 0.5
            total += weight * ((mine > its) * chips[1 - self.seat] - (mine < its) * chips[self.seat])
        return total


_table = cache(Table)


def worked_out(prompt):
    """The value of each legal move, and the probability of each card of the other's."""
    fixed, own, so_far, *chips = re.match(
        r"(.*)You hold the (\w+)\.\nSo far: (.*?)\.\nChips in the pot: (\d+) from you, and (\d+)",
        prompt,
        re.S,
    ).groups()
    table, events = _table(fixed), ()
    for event in so_far.split(", then ") if so_far != "nobody has moved" else ():
        who, *_, last = event.split()
        if last not in RANKS:
            assert (who == "you") == (len(table.standing(events)[1]) % 2 == table.seat), event
        events += (_PAST.get(last, last),)
    _, moves, paid = table.standing(events)
    assert [paid[table.seat], paid[1 - table.seat]] == list(map(int, chips))
    belief = defaultdict(float)
    for (card, _), weight in table.weights(own, events).items():
        belief[card] += weight
    total = sum(belief.values())
    values = {move: table.value(own, (*events, move)) / total for move in table.legal(moves)}
    return values, {card: weight / total for card, weight in belief.items() if weight}


def solver(messages):
    values, belief = worked_out(messages[-1]["content"])
    return json.dumps({"prediction": belief, "policy": {max(values, key=values.get): 1}})
