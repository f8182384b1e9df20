"""The probabilities of labels under a local model, with each token computed once.

All the texts asked about go into one tree of tokens. A node keeps its keys and values, so episodes share
their rules, labels share their question, and a round's prompt extends the last one's. The new nodes go
through the model together, each attending only to its own ancestors.
"""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

_CHUNK = 384  # new tokens in one pass; attention is quadratic in it


class LabelledPrompt(NamedTuple):
    """A prompt and a label as tokens. The label begins at `start`, and must end a word if it `ends`."""

    tokens: Sequence[int]
    start: int
    ends: bool = True


@dataclass(eq=False)
class _TokenNode:
    token: int
    depth: int
    parent: "_TokenNode | None" = field(repr=False)
    state: Any = None  # (layers, 2, heads, width)
    chance: float | None = None  # the log-probability of this token after its parent
    ending: float | None = None  # the log-probability that the word ends here


def score_afresh(model: Any, endings: torch.Tensor, candidates: Sequence[LabelledPrompt]) -> list[float]:
    """The log-probability of each label and its ending, by one plain pass for each."""
    scores = []
    for tokens, start, ends in candidates:
        with torch.inference_mode():
            inputs = torch.tensor([tokens], device=model.device)
            logits = model(inputs, use_cache=False, logits_to_keep=len(tokens) - start + 1).logits[0]
        chances = logits[start - len(tokens) - 1 :].float().log_softmax(-1)
        label = chances[:-1].gather(1, inputs[0, start:, None]).sum()
        scores.append(float(label + (chances[-1, endings].logsumexp(0) if ends else 0)))
    return scores


class TokenTree:
    """`endings` lists the tokens that end a word: "10" must not take the probability of "100"."""

    def __init__(self, model: Any, endings: torch.Tensor) -> None:
        self._model, self._endings = model, endings
        # Versions of transformers 5 differ in the name of this argument.
        renamed = "cache" in inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"
        self._nodes: dict[tuple[_TokenNode | None, int], _TokenNode] = {}

    def score(self, candidates: Sequence[LabelledPrompt]) -> list[float]:
        """As `score_afresh`. Nodes that these candidates do not use are forgotten."""
        known, self._nodes = self._nodes, {}
        paths = [self._path(candidate.tokens, known) for candidate in candidates]
        wanted: dict[
            _TokenNode, list[_TokenNode]
        ] = {}  # for a node, the children whose probability is needed
        for path, (_, start, _) in zip(paths, candidates, strict=True):
            for parent, node in zip(path[start - 1 :], path[start:], strict=False):
                if node.chance is None:
                    wanted.setdefault(parent, []).append(node)
            if path[-1].ending is None:
                wanted.setdefault(path[-1], [])
        pending = [node for node in self._nodes.values() if node.state is None or node in wanted]
        for first in range(0, len(pending), _CHUNK):
            self._compute(pending[first : first + _CHUNK], wanted)
        return [
            sum(node.chance or 0.0 for node in path[start:]) + ends * (path[-1].ending or 0.0)
            for path, (_, start, ends) in zip(paths, candidates, strict=True)
        ]

    def _path(
        self, tokens: Iterable[int], known: dict[tuple[_TokenNode | None, int], _TokenNode]
    ) -> list[_TokenNode]:
        path, parent = [], None
        for depth, token in enumerate(tokens):
            key = parent, token
            parent = self._nodes[key] = (
                self._nodes.get(key) or known.get(key) or _TokenNode(token, depth, parent)
            )
            path.append(parent)
        return path

    @torch.inference_mode()
    def _compute(self, nodes: list[_TokenNode], wanted: dict[_TokenNode, list[_TokenNode]]) -> None:
        model = self._model
        past, visible = _visibility(nodes)
        cache = DynamicCache()
        if past:
            for layer, (keys, values) in enumerate(torch.stack([node.state for node in past], dim=3)):
                cache.update(keys[None], values[None], layer)
        mask = torch.zeros(visible.shape, dtype=model.dtype).masked_fill(
            ~visible, torch.finfo(model.dtype).min
        )
        read = [row for row, node in enumerate(nodes) if node in wanted]
        logits = model(
            input_ids=torch.tensor([[node.token for node in nodes]], device=model.device),
            position_ids=torch.tensor([[node.depth for node in nodes]], device=model.device),
            attention_mask=mask[None, None].to(model.device),
            **{self._cache_argument: cache},
            use_cache=True,
            logits_to_keep=torch.tensor(read or [0], device=model.device),
        ).logits[0]
        layers: list[Any] = cache.layers
        states = torch.stack(
            [torch.cat([each.keys[:, :, len(past) :], each.values[:, :, len(past) :]]) for each in layers]
        )
        for node, state in zip(nodes, states.unbind(3), strict=True):
            node.state = state.clone()  # a view would keep the whole chunk alive
        for row, chances in zip(read, logits.float().log_softmax(-1), strict=False):
            nodes[row].ending = float(chances[self._endings].logsumexp(0))
            for child in wanted[nodes[row]]:
                child.chance = float(chances[child.token])


def _visibility(nodes: list[_TokenNode]) -> tuple[list[_TokenNode], torch.Tensor]:
    """The ancestors that were computed earlier, and the attention mask over those and then `nodes`."""
    rows = {node: row for row, node in enumerate(nodes)}
    columns: dict[_TokenNode, int] = {}
    lineages = []  # for each node, its ancestors up to the first that is among `nodes`
    for node in nodes:
        lineage, ancestor = [], node.parent
        while ancestor is not None and ancestor not in rows:
            lineage.append(columns.setdefault(ancestor, len(columns)))
            ancestor = ancestor.parent
        lineages.append((lineage, ancestor))
    visible = torch.zeros(len(nodes), len(columns) + len(nodes), dtype=torch.bool)
    for row, (lineage, ancestor) in enumerate(lineages):
        if ancestor is not None:
            visible[row] = visible[rows[ancestor]]
        visible[row, [*lineage, len(columns) + row]] = True
    return list(columns), visible
