"""Local models, through transformers."""

import hashlib
import math
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

import jinja2
import torch
import transformers

from regret_envs._checks import whole
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Backend, ChatMessage, Reply, Request
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.scoring import LabelledPrompt, TokenTree, score_afresh
from regret_envs.errors import AgentStopped, one_line
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on

_BATCH = 16
# For chat templates that write the date, so that a prompt is the same on every day. It is Llama 3's default.
_TODAY = datetime(2024, 7, 26)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


@passes_on(ModelOptions)
def hf(
    setting: Setting,
    target: str,
    *,
    revision: str | None = None,
    device: str | None = None,
    max_tokens: int = 512,
    batch: int = _BATCH,
    **options: Any,
) -> LanguageAgent:
    scored = options.get("method", "logprobs") == "logprobs"
    backend = LocalModel(target, revision, device, whole(max_tokens, "max_tokens", 1, 10**6), setting.seat)
    backend.keeps_scores = not setting.game.kind.is_repeated
    agent = LanguageAgent(
        backend,
        ModelOptions(**{"prefill": scored} | options),
        batch=whole(batch, "batch", 1, 1024) if scored else 1,
        metered=False,
        default_method="logprobs",
    )
    if batch != _BATCH:
        agent.given_options.add("batch")
    return agent.seated(setting)


class LoadedModel(NamedTuple):
    model: Any
    tokenizer: Any
    endings: torch.Tensor  # the tokens that end a word
    tree_depth: float  # the longest text that a token tree scores correctly on this architecture


class LocalModel(Backend):
    max_tokens: int
    keeps_scores = False  # for games of turns, in which hand after hand brings the same prompts

    def __init__(
        self, name: str, revision: str | None, device: str | None, max_tokens: int, seat: int = 0
    ) -> None:
        self._source, self.max_tokens, self._seat = (name, revision, device), max_tokens, seat

    def prepare(self) -> None:
        load(*self._source)

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        if not (requests and requests[0].scored):
            return [self._generate(request) for request in requests]
        if not self.keeps_scores:
            return self._scored(requests)
        known = _kept_scores(self._source)
        keys = [hashlib.sha256(repr((each.messages, each.labels)).encode()).digest() for each in requests]
        if new := {key: each for key, each in zip(keys, requests, strict=True) if key not in known}:
            known.update(zip(new, self._scored(list(new.values())), strict=True))
        return [known[key] for key in keys]

    def candidates(self, request: Request) -> list[LabelledPrompt]:
        prompt = self._text(request.messages)
        space = " " * self._has_space_before(request, prompt)
        alone, *labelled = self._tokens(
            [prompt, *(prompt + space + label for label in request.labels)], room=0
        )
        shared = takewhile(lambda tokens: len(set(tokens)) == 1, zip(alone, *labelled, strict=False))
        start = len(list(shared))
        return [LabelledPrompt(tokens, start) for tokens in labelled]

    def _has_space_before(self, request: Request, prompt: str) -> bool:
        """After "Answer:" a label has one. At the start of a reply it has one if the template puts it."""
        if request.messages[-1]["role"] == "assistant":
            return not prompt[-1].isspace()
        with suppress(AgentStopped):  # a template that cannot continue a reply
            begun = self._text((*request.messages, {"role": "assistant", "content": request.labels[0]}))
            return begun == f"{prompt} {request.labels[0]}"
        return False

    def _scored(self, requests: Sequence[Request]) -> list[Reply]:
        model, _, endings, tree_depth = load(*self._source)
        groups = [self.candidates(request) for request in requests]
        sums = [self._terms(label, group) for group in groups for label in group]
        candidates = [term for terms in sums for _, term in terms]
        tree = _token_tree(self._source, self._seat, threading.get_ident())
        fits = max(len(candidate.tokens) for candidate in candidates) <= tree_depth
        scores = iter(tree.score(candidates) if fits else score_afresh(model, endings, candidates))
        chances = (max(sum(sign * math.exp(next(scores)) for sign, _ in terms), 0.0) for terms in sums)
        return [
            Reply(
                tokens={label: next(chances) for label in request.labels},
                input_tokens=group[0].start,
                output_tokens=0,
            )
            for request, group in zip(requests, groups, strict=True)
        ]

    def _terms(self, label: LabelledPrompt, group: list[LabelledPrompt]) -> list[tuple[int, LabelledPrompt]]:
        """Texts whose probabilities, with these signs, sum to the label's.

        A sign ends a word, but "0." may go on as the label 0.25. So the label 0 loses all that begins "0.",
        and gets back the part that ends there, as a sentence does.
        """
        _, tokenizer, endings, _ = load(*self._source)
        tokens, terms = list(label.tokens), [(1, label)]
        rests = [other.tokens[len(tokens) :] for other in group if other.tokens[: len(tokens)] == tokens]
        for joint in sorted({rest[0] for rest in rests if rest and rest[0] in endings}):
            joined = LabelledPrompt([*tokens, joint], label.start)
            terms.append((-1, joined._replace(ends=False)))
            inside_words = all(rest[1:] and rest[1] not in endings for rest in rests if rest[:1] == [joint])
            if inside_words and not any(map(str.isalnum, tokenizer.decode([joint]))):
                terms.append((1, joined))
        return terms

    def _generate(self, request: Request) -> Reply:
        model, tokenizer, *_ = load(*self._source)
        (tokens,) = self._tokens([self._text(request.messages)], room=self.max_tokens)
        temperature = 1.0 if request.temperature is None else request.temperature
        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0, "top_p": 1.0}
        inputs = torch.tensor([tokens], device=model.device)
        with torch.random.fork_rng(), torch.inference_mode():
            torch.manual_seed(int.from_bytes(hashlib.sha256(repr(request).encode()).digest()[:7]))
            written = model.generate(
                inputs,
                attention_mask=torch.ones_like(inputs),
                max_new_tokens=self.max_tokens,
                **(sampling if temperature else {"do_sample": False}),
            )[0, len(tokens) :].tolist()
        has_ended = written[-1] in model.generation_config.eos_token_id
        cut_off = len(written) == self.max_tokens and not has_ended
        # Special tokens are kept, for they may mark a thought.
        text = tokenizer.decode(written[:-1] if has_ended else written)
        return Reply(text, cut_off=cut_off, input_tokens=len(tokens), output_tokens=len(written))

    def _text(self, chat: Sequence[ChatMessage]) -> str:
        tokenizer, messages = load(*self._source).tokenizer, list(chat)
        prefill = messages[-1]["content"] if messages[-1]["role"] == "assistant" else ""
        if tokenizer.chat_template is None:  # a base model
            turns = messages[:-1] if prefill else messages
            return (tokenizer.bos_token or "") + "".join(f"{turn['content']}\n" for turn in turns) + prefill
        # Only the template knows where a reply begins: appended as text, a prefill may land inside a thought.
        how = {"continue_final_message" if prefill else "add_generation_prompt": True}
        try:
            template = _ASKS_THE_DATE.sub(
                lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template()
            )
            text: str = tokenizer.apply_chat_template(
                messages, tokenize=False, enable_thinking=False, chat_template=template, **how
            )
        except (ValueError, jinja2.TemplateError) as error:
            advice = "cannot continue a reply: set prefill=false" if prefill else "cannot render the prompt"
            raise AgentStopped(f"the model's chat template {advice} ({one_line(error):.200})") from None
        return text

    def _tokens(self, texts: list[str], room: int) -> list[list[int]]:
        model, tokenizer, *_ = load(*self._source)
        tokens: list[list[int]] = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        needed = max(map(len, tokens)) + room
        if needed > (context := getattr(model.config.get_text_config(), "max_position_embeddings", math.inf)):
            raise AgentStopped(
                f"the prompt and its reply need {needed:,} tokens, and the context holds {context:,}: "
                "show fewer rounds of history with window="
            )
        return tokens


@lru_cache(maxsize=2)  # one for each seat
def load(name: str, revision: str | None = None, device: str | None = None) -> LoadedModel:
    device = device or ("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")
    transformers.logging.disable_progress_bar()
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
        model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            trust_remote_code=False,
            dtype=torch.float32 if device == "cpu" else "auto",  # bfloat16 is several times slower on a CPU
        )
    except (OSError, ValueError) as error:
        raise AgentStopped(f"cannot load the model {name}: {error}") from None
    model.to(device).eval()
    # The model's own settings, such as top-p or a repetition penalty, would change the distribution unseen.
    own = model.generation_config.eos_token_id
    ends = [
        each
        for each in (*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id)
        if each is not None
    ]
    model.generation_config = transformers.GenerationConfig(
        eos_token_id=ends, pad_token_id=next(iter(ends), 0)
    )
    # A tokenizer may have tokens for which the model has no logits.
    pieces = tokenizer.convert_ids_to_tokens(
        list(range(min(len(tokenizer), model.config.get_text_config().vocab_size)))
    )
    # Outside ASCII a first letter may be the tokenizer's sign for a space.
    endings = torch.tensor(
        [i for i, piece in enumerate(pieces) if not (piece and piece[0].isascii() and piece[0].isalnum())]
    )
    return LoadedModel(model, tokenizer, endings.to(device), _tree_depth(model, endings.to(device)))


@lru_cache(maxsize=2)
def _token_tree(source: tuple[str, str | None, str | None], seat: int, thread: int) -> TokenTree:
    """Cells share a tree, to save memory. `seat` and `thread` only give each seat and thread its own."""
    loaded = load(*source)
    return TokenTree(loaded.model, loaded.endings)


@lru_cache(maxsize=2)
def _kept_scores(source: tuple[str, str | None, str | None]) -> dict[bytes, Reply]:
    """By a digest of the question. Cells share them."""
    return {}


def _tree_depth(model: Any, endings: torch.Tensor) -> float:
    """The longest text that a token tree scores correctly on this model, or 0 if it cannot be used.

    Recurrent layers and some position schemes ignore a tree's mask, so a small tree is tried first.
    """
    trials = [
        [LabelledPrompt([11, 12, 13, *label], 3) for label in labels]
        for labels in ([[14, 15], [16]], [[17], [14, 18]])
    ]
    tree = TokenTree(model, endings)
    try:
        scores = [score for trial in trials for score in tree.score(trial)]
    except Exception:
        return 0
    plain = score_afresh(model, endings, trials[0] + trials[1])
    if not torch.allclose(
        torch.tensor(scores), torch.tensor(plain), atol=1e-3 if model.dtype == torch.float32 else 0.5
    ):
        return 0
    config = model.config.get_text_config()
    windows = [
        getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size", "window_size")
    ]
    # Under these schemes every position changes once a text is long enough, so cached ones would be wrong.
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("longrope", "dynamic"):
        switch = "original_max_position_embeddings"
        windows += [rope.get(switch), getattr(config, switch, None)]
    return min((size for size in windows if size), default=math.inf)
