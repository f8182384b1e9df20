"""What to tell a user whose log lacks the columns that were asked for. Nothing here decides what is read."""

import re
import shlex
from collections.abc import Sequence

from regret_envs.logs.formats.keys import mirrored

NEEDED = (
    "An audit needs one table, with a row for each round, for each player and round, "
    "for each match with lists of moves, or for each hand"
)
_SHOWN = 80
# For each key, the words that a column's name may consist of, the likeliest first.
_WORDS = {
    "action": "action move choice decision answer strategy play cooperate coop offer propose contribution "
    "history",
    "reward": "reward payoff point score earning profit",
    "belief": "belief prediction guess",
    "policy": "policy",
    "agent": "name llm model agent player subject participant id",
    "match": "match matchup interaction supergame episode pair game group",
    "round": "round period turn step trial",
}
_IN_TWO_STEPS = {
    "action": "sent send offer offered kept keep",
    "opponent_action": "returned return back accepted response",
}
_FILLERS = {"id", "index", "number", "num", "no", "player", "agent", "p", "my", "own", "self", "row", "of"}
_OTHERS = {"opponent", "opp", "partner", "other", "their", "coplayer", "column", "col"}
_OTREE_COLUMN = re.compile(r"(\w+)\.(\d+)\.((?:player|group)\.\w+)")
ZTREE_PERIOD = 3  # the place of the column Period
_ZTREE_TABLES = {"globals", "subjects", "summary", "contracts", "session"}


def advice(header: Sequence[str], moves_key: str = "action") -> str:
    """The file's columns, and a mapping to try."""
    names = [name.strip() for name in header if name.strip()]
    shown = ", ".join(name[:60] for name in names[:_SHOWN]) + ", …" * (len(names) > _SHOWN)
    if moves_key == "actions":
        return (
            f"Its columns are {shown}. Name those that hold a hand: --columns cards=COLUMN,actions=COLUMN. "
            "If the cards stand among the actions, map cards= to nothing"
        )
    if "cards" in map(str.lower, names):
        return f"Its columns are {shown}. For a log of hands, name a game of turns, as in --game kuhn-poker"
    if any(map(_OTREE_COLUMN.fullmatch, names)):
        return f"Its columns are {shown}. {wide_export('app.1.player.choice', 'app.2.player.choice')}"
    mapping = ",".join(f"{key}={name}" for key, name in (suggested(names) | _two_steps(names)).items())
    if "action=" not in mapping:
        return (
            f"Its columns are {shown}. Name the one that holds the moves: --columns action=COLUMN. {NEEDED}"
        )
    return f"Its columns are {shown}. If their names mean what they say, try --columns {shlex.quote(mapping)}"


def suggested(header: Sequence[str]) -> dict[str, str]:
    """A column for each key, from the columns' names alone."""
    names = [name.strip() for name in header if name.strip()]
    mapping: dict[str, str] = {}
    for key, usual in _WORDS.items():
        for stem in usual.split():
            found = {name: seat for name in names if (seat := _seat(name, key, stem)) is not None}
            found = {name: seat for name, seat in found.items() if name not in mapping.values()}
            if own := sorted((name for name in found if found[name] != "other"), key=found.__getitem__):
                mapping[key] = own[0]
                others = [name for name in found if found[name] == "other"]
                others += [name for name in own if found[name] > found[own[0]] > ""]
                if key == "agent":
                    others += [name for name in names if _OTHERS >= set(words_of(name)) - _FILLERS > set()]
                if others and key != mirrored(key):
                    mapping[mirrored(key)] = others[0]
                break
    left = [name for name in names if name not in mapping.values()]
    if "action" not in mapping and len(left) == 2:
        return {"action": left[0], "opponent_action": left[1]} | mapping
    return mapping


def _two_steps(names: Sequence[str]) -> dict[str, str]:
    found = {
        key: next((name for name in names if set(usual.split()) & set(words_of(name)[-1:])), "")
        for key, usual in _IN_TWO_STEPS.items()
    }
    return found if all(found.values()) else {}


def _seat(name: str, key: str, stem: str) -> str | None:
    """If `name` is `stem` for some player, the mark of that player: "", "other", a digit or a letter."""
    words = words_of(name)
    # A column of `actions` may hold lists, but one of `rounds` holds a count.
    forms = {stem} if key == mirrored(key) else {stem, f"{stem}s", f"{stem[:-1]}ies"}
    if not (named := forms & set(words)):
        return None
    rest = [word for word in words if word not in named | _FILLERS]
    if len(rest) == 1 and rest[0] in _OTHERS:
        return "other"
    return "".join(rest) if "".join(rest) in ("", "0", "1", "2", "a", "b") else None


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def next_round(name: str, header: Sequence[str]) -> str | None:
    """In oTree's wide export, the column that holds the same field in another round."""
    if own := _OTREE_COLUMN.fullmatch(name):
        for other in map(_OTREE_COLUMN.fullmatch, header):
            if other and other[2] != own[2] and (other[1], other[3]) == (own[1], own[3]):
                return other[0]
    return None


def wide_export(first: str, second: str) -> str:
    return (
        "This is oTree's wide export, with a column for each round. An audit needs a row for each player "
        "and round: download oTree's export for one app. Or list every round's column, "
        f"as in action=[{first},{second}]"
    )


def is_from_ztree(rows: Sequence[Sequence[str]]) -> bool:
    """z-Tree writes all its tables into one file, and each row's third cell names its table."""
    return len({row[2] for row in rows if len(row) > 3} & _ZTREE_TABLES) > 1


def is_ztree_header(row: Sequence[str]) -> bool:
    """It follows a date, a treatment's number and the table's name, as every other row does."""
    return len(row) > ZTREE_PERIOD and row[ZTREE_PERIOD] == "Period" and row[2] in _ZTREE_TABLES
