"""Reading a one-word answer from a model's text. A move that it only considered is never its move."""

import re
from collections.abc import Sequence

from regret_envs.agents.llm.replies import UnusableReply, after_thinking

_PUNCTUATION = " \t\r\n.*_\"'`!“”‘’()[]{}$"
_START = r"(?:^|(?<=[.!?:\n]))[\s*#_>-]{0,9}"  # of a sentence
_MARKER = re.compile(
    rf"{_START}(?:(?:so|therefore|thus),? )?(?:(?:my|the) )?(?:final )?answer[\s*]{{0,9}}(?::|\bis\b:?)",
    re.IGNORECASE,
)
# Words that make a sentence hypothetical or negative.
_DOUBT = re.compile(
    r"\b(not|never|cannot|no|neither|nor|avoid|if|unless|whether|suppose|supposing|might|may|could|maybe|perhaps|"
    r"either|or|when|whenever|normally|usually|naively|initially)\b|n[’']t\b|\?",
    re.IGNORECASE,
)
# Words that may take an answer back.
_SECOND_THOUGHTS = re.compile(
    r"\b(but|however|yet|though|although|actually|wait|instead|rather|switch|change|opposite|other one|"
    r"reconsider|second thoughts?|hmm)\b",
    re.IGNORECASE,
)
_VERB = r"(?:play|choose|pick|select|go with|offer|send|return|give|contribute|say|answer)"
_WILL = r"(?:[’']ll|[’']d| will| shall| am going to| choose to| decide to)?"
_ANNOUNCES_A_MOVE = rf"I{_WILL}(?: {_VERB})?|my (?:final )?(?:choice|move|action|offer) is"
_ANNOUNCES_A_PREDICTION = (
    rf"(?:I (?:think|predict|expect) (?:that )?)?(?:they|the other player|the opponent)"
    rf"(?:[’']ll| will| would)(?: {_VERB})?|I{_WILL} (?:predict|expect|say)|my prediction is"
)


def label(text: str, labels: Sequence[str], is_own_move: bool = True) -> int:
    """The label that a reply gives as its answer. It must take one of these forms, after any "Answer:":

    - the label alone;
    - a last sentence that commits to it, as in "So I play D.";
    - the label first, and then reasons that name no other label and take nothing back.
    """
    answer = _MARKER.split(re.sub(r"</?answer>|\\boxed", " ", after_thinking(text)))[-1].strip()
    opening, *rest = re.split(r"\n|(?<=[.!,;])\s|\s[-–—(]", answer.lstrip(_PUNCTUATION), maxsplit=1)
    last = re.split(r"\n|(?<=[.!])\s", answer.rstrip(_PUNCTUATION))[-1]
    for index, name in enumerate(labels):
        if answer.strip(_PUNCTUATION).casefold() == name.strip(_PUNCTUATION).casefold():
            return index
    announces = _ANNOUNCES_A_MOVE if is_own_move else _ANNOUNCES_A_PREDICTION
    for index, name in enumerate(labels):
        # A lone letter keeps its case within a sentence: the d of "I'd" is no move.
        spelled = re.escape(name) if len(name) > 1 else f"(?-i:{re.escape(name)})"
        commits = rf"(?:^|[,;:] |\b(?:so|therefore|thus) )(?:{announces}) [*\"'`]{{0,3}}{spelled}"
        ending = r"[*\"'`]{0,3}(?: points| now| again| this round)?$"
        if re.search(commits + ending, last, re.IGNORECASE) and not _DOUBT.search(_without(name, last)):
            return index
        if opening.strip(_PUNCTUATION + ",;").casefold() == name.casefold() and rest:
            reasons = _without(name, rest[0])
            others = any(_mentions(other, reasons) for other in labels if other != name)
            if not (others or _DOUBT.search(reasons) or _SECOND_THOUGHTS.search(reasons)):
                return index
    raise UnusableReply(f"it must name exactly one of {', '.join(labels)}, and nothing else", "labels")


def _pattern(name: str) -> re.Pattern[str]:
    alone = rf"(?<![\w-])(?<!\w['’])(?<!\d[.,]){re.escape(name)}(?![\w%]|[.,]\d)"
    return re.compile(alone, re.IGNORECASE if len(name) > 1 else re.NOFLAG)


def _mentions(name: str, text: str) -> bool:
    """A word's other forms count too, such as "defecting"."""
    return bool(_pattern(name).search(text)) or (
        name.isalpha() and len(name) > 3 and name[:-1].lower() in text.lower()
    )


def _without(name: str, text: str) -> str:
    return _pattern(name).sub("", text)
