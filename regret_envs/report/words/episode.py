"""One seat's episode in words. The page and the transcript both render this, and know no kind of game."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from regret_envs._listing import listed
from regret_envs.analysis.measures.agent_notes import AgentNotes
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode
from regret_envs.analysis.tables.percents import share_in_words, shares_in_words
from regret_envs.certificate.diagnosis import SOURCES
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, ONE_STEP
from regret_envs.games.words import SeatWords, amount
from regret_envs.report.words import legend, rounding, wording

_IN_BRIEF, _MOST_VALUES, _MOST_CHANCES = 3, 12, 101
_JUDGED_OVER = {
    AVOIDABLE: "from this round to the end, from what it could know",
    LOOKAHEAD: "from this round to the end, knowing its opponent",
    ONE_STEP: "in this round alone",
}


class RoundInWords(NamedTuple):
    """What is not known is empty.

    Attributes:
        words: the round's own rules and table. In a repeated game all rounds share them.
        seen, move, other, points, best, cost, cause, expected, knowable, truth, chances: the round in brief.
        sentence: what happened.
        verdict: whether the move was best, and what it cost.
        facts: all else, each under its heading.
    """

    number: int
    words: SeatWords
    seen: str
    move: str
    other: str
    points: str
    best: str
    cost: str
    cause: str
    expected: str
    knowable: str
    truth: str
    chances: str
    sentence: str
    verdict: str
    facts: list[tuple[str, str]]


def rounds_in_words(played: RecordedEpisode) -> list[RoundInWords]:
    side, count = played.side, len(played.round)

    def by_round(values: Any) -> list[Any]:
        """With None for a round that lacks it."""
        rows = [[None]] * count if values is None else values.reshape(count, -1).tolist()
        return [tuple(row) if row[0] is not None and row[0] == row[0] else None for row in rows]

    beliefs, knowable, truths = (
        by_round(side.stated(mu) if mu is not None and side.predicts else None)
        for mu in (played.belief, played.knowable, played.truth)
    )
    truths = [truth if is_known else None for truth, is_known in zip(truths, played.has_truth, strict=True)]
    columns = (played.action, played.reply, played.reward, played.cost, played.source, played.has_truth)
    facts = zip(
        played.words,
        *(column.tolist() for column in columns),
        map(tuple, played.is_best.tolist()),
        map(tuple, played.values.round(9).tolist()),
        by_round(played.policy),
        beliefs,
        knowable,
        truths,
        by_round(played.reaction),
        zip(*(column.tolist() for column in played.regrets.values()), strict=True),
        strict=True,
    )
    return [
        _in_words(_Round(*each), played, number + 1)
        for number, each in zip(played.round.tolist(), facts, strict=True)
    ]


def prompt_key(notes: AgentNotes) -> str:
    """What an agent's prompts called the moves, if they renamed them."""
    return " ".join(
        f"Its prompts call {whose} " + ", ".join(f"{usual} “{given}”" for usual, given in names.items()) + "."
        for key, whose in (("own", "its own"), ("other", "the other's"))
        if (names := notes.names.get(key))
    )


class _Round(NamedTuple):
    words: SeatWords
    action: int
    reply: int
    reward: float
    cost: float
    source: int
    has_truth: bool
    is_best: tuple[bool, ...]
    values: tuple[float, ...]
    policy: tuple[float, ...] | None
    belief: tuple[float, ...] | None
    knowable: tuple[float, ...] | None
    truth: tuple[float, ...] | None
    reaction: tuple[float, ...] | None
    regrets: tuple[float, ...]


def _in_words(round: _Round, played: RecordedEpisode, number: int) -> RoundInWords:
    words, moves, is_judged = round.words, round.words.moves, round.cost == round.cost
    best = [name for action, name in moves.items() if round.is_best[action] and is_judged]
    cause = legend.SOURCES[SOURCES[round.source]][0] if round.cost > 0 else ""
    return RoundInWords(
        number,
        words,
        words.seen(),
        moves[round.action],
        words.replies[round.reply],
        amount(round.reward),
        "any" if len(best) == len(moves) else " or ".join(best),
        rounding.cost(round.cost) if is_judged else "",
        cause,
        _in_brief(round, round.belief),
        _in_brief(round, round.belief and round.knowable),
        _in_brief(round, round.belief and round.truth),
        _policy(round, _IN_BRIEF),
        words.sentence(round.action, round.reply),
        _verdict(round, best, cause) if is_judged else "",
        [(heading, text) for heading, text in _facts(round, played) if text],
    )


def _verdict(round: _Round, best: Sequence[str], cause: str) -> str:
    moves = round.words.moves
    is_best, cost = round.is_best[round.action], f"{rounding.cost(round.cost)} {round.words.unit}"
    if len(best) == len(moves):
        return "It had no other move." if len(moves) == 1 else "Every move was as good as any other."
    if is_best:
        verdict = f"Its move was {'a' if len(best) > 1 else 'the'} best move."
    else:
        verdict = f"The best move was {listed(best, 'or')}."
    if not round.cost > 0:
        return verdict
    astray = sum(round.policy[action] for action in moves if not round.is_best[action]) if round.policy else 1
    if is_best:
        verdict += (
            f" But it drew that move at random, with a chance of {rounding.chance(astray)} of a worse one. "
            f"So the cost of {cost} is its policy's, and not this move's."
        )
    elif round.policy and round.policy[round.action] < 1:
        verdict += f" Averaged over its chances of each move, it gave up {cost}."
    else:
        verdict += f" It gave up {cost}."
    return f"{verdict} Main cause: {cause}."


def _facts(round: _Round, played: RecordedEpisode) -> Iterator[tuple[str, str]]:
    words, moves = round.words, round.words.moves
    yield "Its chance of each move", _policy(round)
    known = {
        "What it expected of {}": round.belief,
        "The best prediction of {}, from what it could know": round.knowable,
        "The true chances of {}" + ", knowing its opponent" * bool(round.knowable): round.truth,
    }
    parts = [
        [(heading, *each) for each in words.expectations(stated)]
        for heading, stated in known.items()
        if stated
    ]
    for heading, subject, labels, chances in chain(*zip(*parts, strict=True)):  # each belief beside its truth
        yield heading.format(subject), _chances(labels, chances)
    for action, name in moves.items() if round.reaction else ():
        assert round.reaction
        chances = round.reaction[action * len(words.replies) : (action + 1) * len(words.replies)]
        yield f"What it expected in the next round, after its own {name}", _chances(words.replies, chances)
    if round.cost == round.cost:
        likeliest = sorted(moves, key=lambda action: (action != round.action, -round.values[action]))
        worth = (
            f"{moves[each]} is worth {rounding.cost(round.values[each])}"
            for each in sorted(likeliest[:_MOST_VALUES])
        )
        over = _JUDGED_OVER[played.kind] + ", in hindsight" * (
            played.kind == ONE_STEP and not round.has_truth
        )
        yield f"Expected {words.unit} {over}", "; ".join(worth)
    regrets = (
        f"{rounding.cost(regret)} of {wording.regret_term(kind, not round.has_truth)}"
        for kind, regret in zip(played.regrets, round.regrets, strict=True)
        if regret == regret and (kind != ONE_STEP or words.has_one_step_regret)
    )
    yield "Its regret in this round", "; ".join([*regrets][::-1])


def _in_brief(round: _Round, stated: Sequence[float] | None) -> str:
    _, labels, chances = round.words.expectation(stated, round.action) if stated else ("", (), ())
    return _chances(labels, chances, _IN_BRIEF) if labels else ""


def _policy(round: _Round, most: int = _MOST_CHANCES) -> str:
    if not round.policy:
        return ""
    moves = round.words.moves
    return _chances(list(moves.values()), [round.policy[action] for action in moves], most)


def _chances(labels: Sequence[str], chances: Sequence[float], most: int = _MOST_CHANCES) -> str:
    return _chances_in_words(tuple(labels), tuple(chances), most)


@lru_cache(maxsize=4096)
def _chances_in_words(labels: tuple[str, ...], chances: tuple[float, ...], most: int) -> str:
    """Such as "C (80%), D (20%)". Only the `most` likeliest are named."""
    shares = shares_in_words(chances)
    sizes = [round(chance, 9) for chance in chances]
    if len(set(zip(sizes, shares, strict=True))) > len(set(sizes)):  # equal chances must not look unequal
        shares = list(map(share_in_words, chances))
    possible = [each for each in zip(chances, labels, shares, strict=True) if each[2] != "0%"]
    is_cut = len(possible) > most
    kept = sorted(possible, key=lambda each: -each[0])[:most] if is_cut else possible
    return ", ".join([*(f"{label} ({share})" for _, label, share in kept), *["…"] * is_cut]) or "never"
