"""Reading a one-word answer from a model's text. Only a few forms count, each known to be a final answer."""

import re
from collections.abc import Sequence

from regret_envs.agents.llm.replies import UnusableReply, final_answer

_PUNCTUATION = " \t\r\n.*_\"'`!“”‘’()[]{}$"
_MARKER = re.compile(
    r"(?:(?:^|(?<=\n))[\"`]|(?:^|(?<=[.!?:\n]))[\s*#_-]{0,9})"  # the start of a line in quotes, or a sentence
    r"(?:(?:so|therefore|thus),? )?(?:(?:my|the) )?(?:final )?answer[\s*]{0,9}(?::|\bis\b:?)",
    re.IGNORECASE,
)
# The words of a heading such as "Here is my final decision:".
_HEADING = re.compile(
    r"(?:[\W_\d]|\b(?:so|therefore|thus|hence|ok|okay|sure|now|in|conclusion|summary|overall|here|is|s|my|the|"
    r"best|optimal|I|will|choose|play|"
    r"final|answer|decision|move|choice|action|prediction|for|this|round(?! \d))\b)*+",
    re.IGNORECASE,
)
# A clause that gives a reason for what follows it, as in "Since D pays more," or "D pays more, so".
_REASON_BEFORE = re.compile(
    r"(?:(?:since|because|given|based on|considering|to maximi[sz]e)\b[^:\"“]*,"
    r"|[^:\"“]*\b(?:so|therefore|thus),?) ",
    re.IGNORECASE,
)
# One clause that gives a reason for the label before it, as in "because they defect" or "It pays more".
_REASON_AFTER = re.compile(
    r"(?:because|since|(?:it|this|that|which) (?:pays|earns|gives|gets|yields|keeps|maximi[sz]es|"
    r"is (?:the |my )?(?:best|better|dominant|optimal|safer|safest)))"
    r"(?: (?!(?:I|but|so|yet|though|although|however|instead|rather)\b)[\w%’'-]+)*",
    re.IGNORECASE,
)
# A reason is free text. These words make it, and the move that it leads to, doubtful or someone else's.
_DOUBT = re.compile(
    r"\b(not|never|cannot|no|neither|nor|avoid|if|unless|whether|suppose|supposing|imagine|might|may|could|maybe|"
    r"perhaps|either|or|when|whenever|normally|usually|naively|initially|draft|example|says?|said|"
    r"(?<!I )would (?:think|reason|argue|answer|reply|write))\b|n[’']t\b|\?",
    re.IGNORECASE,
)
_GLOSSES = {"c": "cooperate", "d": "defect"}
_VERB = r"(?:play|choose|pick|select|go with|offer|send|return|give|contribute|say|answer)"
_WILL = r"(?:[’']ll|[’']d| will| shall| am going to| choose to| decide to)?"
# Such as "Action: Call", "I bid 2x4", "I call the bet" and "Raise to 5". The rules fix the amount.
_AT_A_TABLE = re.compile(
    rf"(?:(?:answer|action|move|choice|decision): ?)?(?:I{_WILL} )?"
    r"(?:(call|bet|raise)(?: the (?:bet|raise)| (?:to |by )?\d+(?: chips?)?)|(?:bid |call (?=liar))?(\w+))",
    re.IGNORECASE,
)
_ANNOUNCES_A_MOVE = rf"I{_WILL}(?: {_VERB})?|my (?:final )?(?:choice|move|action|offer) is"
_ANNOUNCES_A_PREDICTION = (
    rf"(?:I (?:think|predict|expect) (?:that )?)?(?:they|the other player|the opponent)"
    rf"(?:[’']ll| will| would)(?: {_VERB})?|I{_WILL} (?:predict|expect|say)|my prediction is"
)


def label(text: str, labels: Sequence[str], is_own_move: bool = True) -> int:
    """The label that a reply gives as its answer. It must take one of these forms, after any "Answer:":

    - the label alone;
    - the label, and then one plain reason that names no other label;
    - a last sentence that commits to it, as in "So I play D.".
    """
    if (found := _alone(text, labels)) is not None:  # a label may itself look like markup
        return found
    answer = re.sub(r"</?answer>|\\boxed", " ", final_answer(text))
    markers = list(_MARKER.finditer(answer))
    if not markers or _is_its_own_marker(markers[-1]):
        answer = answer[markers[-1].end() :] if markers else answer
        announces = _ANNOUNCES_A_MOVE if is_own_move else _ANNOUNCES_A_PREDICTION
        readings = (
            _alone(answer, labels),
            _with_a_reason(answer, labels),
            _committed(answer, labels, announces),
        )
        found = next((each for each in readings if each is not None), None)
    if found is None:
        raise UnusableReply(f"it must name exactly one of {', '.join(labels)}, and nothing else", "labels")
    return found


def worked_out_label(text: str, labels: Sequence[str]) -> int:
    """As `label`, but the label may also close some working, on a line of its own or in a box.

    And the whole answer may be the move as it is said at a card table.

    `sampled` does not use this, for its released caches hold the re-asks that followed such replies.
    """
    try:
        return label(text, labels)
    except UnusableReply:
        if (found := _as_at_a_table(final_answer(text), labels)) is not None:
            return found
        working, _, last = final_answer(text).rstrip(_PUNCTUATION + "\\").rpartition("\n")
        sentence, box, boxed = last.rpartition("\\boxed")
        found = _alone(re.sub(r"\\(?:text|textbf|mathrm|mathbf)\b", "", boxed), labels)
        if found is None or _DOUBT.search(sentence) or not _leads_to_an_answer(working, bool(box), labels):
            raise
        return found


def _as_at_a_table(answer: str, labels: Sequence[str]) -> int | None:
    said = _AT_A_TABLE.fullmatch(answer.replace("*", "").replace("×", "x").strip(_PUNCTUATION))
    return _alone(said[1] or said[2], labels) if said else None


def _leads_to_an_answer(working: str, is_boxed: bool, labels: Sequence[str]) -> bool:
    """Whether the line after it stands apart, and is no list item or end of a sentence on something else."""
    line = working.rstrip(" \t\r\n$\\[").rpartition("\n")[2].rstrip("*_")
    if line.endswith("?") or _alone(line, labels) is not None or not _stands_alone("", working):
        return False
    return is_boxed or line.endswith(".") or working.endswith("\n") or bool(_HEADING.fullmatch(line))


def is_doubtfully_introduced(before: str) -> bool:
    """Whether a text ends by introducing something that is not the model's own answer."""
    return bool(_DOUBT.search(_introduction(before).rpartition(", ")[2]))


def _alone(answer: str, labels: Sequence[str]) -> int | None:
    word = _trimmed(answer).rstrip(_PUNCTUATION).casefold()
    names = [_trimmed(name).rstrip(_PUNCTUATION).casefold() for name in labels]
    if word and names.count(word) == 1:
        return names.index(word)
    return labels.index(answer.strip()) if answer.strip() in labels else None  # it is all in the punctuation


def _trimmed(text: str) -> str:
    """Without its leading punctuation, except a decimal point: .5 is not 5."""
    rest = text.lstrip(_PUNCTUATION)
    return f".{rest}" if rest[:1].isdigit() and text.endswith(f".{rest}") else rest


def _with_a_reason(answer: str, labels: Sequence[str]) -> int | None:
    opening, *rest = re.split(r"\n|(?<=[.!,;])\s|\s[-–—(]", _trimmed(answer), maxsplit=1)
    found = _alone(opening.rstrip(",;"), labels)
    if found is None or not rest:
        return None
    reason, name = rest[0].strip(_PUNCTUATION), labels[found]
    if any(_mentions(other, reason) for other in labels if other != name):
        return None
    is_plain = _REASON_AFTER.fullmatch(reason) and not _DOUBT.search(reason)
    return found if is_plain or reason.casefold() == _GLOSSES.get(name.casefold()) else None


def _committed(answer: str, labels: Sequence[str], announces: str) -> int | None:
    answer = answer.strip(_PUNCTUATION)
    last = re.split(r"\n|(?<=[.!])\s", answer)[-1]
    for index, name in enumerate(labels):
        # A lone letter keeps its case within a sentence: the d of "I'd" is no move.
        spelled = re.escape(name) if len(name) > 1 else f"(?-i:{re.escape(name)})"
        ending = r"[*\"'`]{0,3}(?: points| now| again| this round)?$"
        if found := re.search(rf"\b(?:{announces}) [*\"'`]{{0,3}}{spelled}{ending}", last, re.IGNORECASE):
            clause, earlier = last[: found.start()], answer[: -len(last)]
            is_plain = _HEADING.fullmatch(clause) or _REASON_BEFORE.fullmatch(clause)
            if is_plain and not _DOUBT.search(clause) and _stands_alone(earlier + clause, earlier):
                return index
    return None


def _is_its_own_marker(marker: re.Match[str]) -> bool:
    """On a line of its own, "Answer:" is the form that we asked for. It then needs no plain heading."""
    before = marker.string[: marker.start()]
    if "\n" in before[-1:] + marker[0]:
        return not is_doubtfully_introduced(before)
    return _stands_alone(before, before)


def _stands_alone(before: str, earlier_sentences: str) -> bool:
    """Whether what follows is neither quoted, nor introduced by more than a heading."""
    line = before.rpartition("\n")[2]
    is_quoted = line.lstrip().startswith(">") or len(re.findall('["“”]', line)) % 2
    return not is_quoted and bool(_HEADING.fullmatch(_introduction(earlier_sentences)))


def _introduction(before: str) -> str:
    """The sentence that leads into what follows, if the text ends with one."""
    last = re.split(r"\n|(?<=[.!?])\s", before.rstrip(' \t\r\n*_`"“'))[-1]
    return last if re.search(r"(?:[:,]|\bsays?|\bsaid)$", last) else ""


def _mentions(name: str, text: str) -> bool:
    """A word's other forms count too, such as "defecting"."""
    alone = rf"(?<![\w-])(?<!\w['’])(?<!\d[.,]){re.escape(name)}(?![\w%]|[.,]\d)"
    return bool(re.search(alone, text, re.IGNORECASE if len(name) > 1 else re.NOFLAG)) or (
        name.isalpha() and len(name) > 3 and name[:-1].lower() in text.lower()
    )
