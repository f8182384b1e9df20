"""The sentences of `methods.md` on who played, and on how each language model was asked."""

import re
from collections import defaultdict
from collections.abc import Iterator

from regret_envs.analysis.analysis import Analysis
from regret_envs.report.words.methods_text import CodeSpans, counted, joined
from regret_envs.store.private_text import without_places

_METHODS = {
    "stated": "stated its probabilities",
    "logprobs": "had its probabilities read from those of its tokens",
    "sampled": "had its probabilities estimated from repeated samples",
    "move": "gave its move alone",
}
_OWN_TEXT = {"story": "a story", "system": "a system prompt"}


class PlayerSentences:
    def __init__(self, run: Analysis, code: CodeSpans) -> None:
        self._run, self._code, self._manifest, self._cells = run, code, run.manifest, run.cells

    def sentences(self) -> Iterator[str]:
        cells, manifest = self._cells, self._manifest
        models = [*dict.fromkeys([*manifest.model_settings, *cells["agent"][cells["method"].isin(_METHODS)]])]
        served = self._served_names()
        for label in models:
            yield from self._model(label, served[label])
        if others := [
            each for each in cells["agent"][cells["role"] == "agent"].unique() if each not in models
        ]:
            yield f"The {'other ' * bool(models)}agents were {joined(map(self._player, others))}."
        trained = defaultdict(set)
        for cell in manifest.cells:
            if cell.training_seed is not None:
                trained[cell.agent].add(cell.training_seed)
        for count in sorted({len(seeds) for seeds in trained.values()}):
            agents = self._code.each(agent for agent, seeds in trained.items() if len(seeds) == count)
            yield f"The episodes of {agents} were played with {counted(count, 'training seed')}."

    def _player(self, label: str) -> str:
        identity = self._manifest.players.get(label, label)
        spec = re.sub(r" #[0-9a-f]{12}$", "", self._code.public(identity))
        is_telling = spec != self._code.public(label) and not re.match(r"the \S+ object ", spec)
        return self._code(label) + f" ({self._code(spec)})" * is_telling

    def _model(self, label: str, served: dict[str, int]) -> Iterator[str]:
        cells, name = self._cells[self._cells["agent"] == label], self._player(label)
        asked = self._manifest.model_settings.get(label) or self._from_its_spec(label)
        ways = asked.get("method") or cells["method"].dropna().unique()
        how = joined((_METHODS[each] for each in ways if each in _METHODS), "or")
        prompts = [
            "a template of our own" if each == "template" else f"version {self._code(each)} of the prompt"
            for each in asked.get("prompt", ())
        ]
        varied = {
            key for each in self._manifest.factor_levels.values() for own in each.values() for key in own
        }
        given = [joined(prompts, "or") or "a prompt whose version was not recorded"]
        given += [
            f"{text} of our own" + ", where a factor set one" * (key in varied)
            for key, text in _OWN_TEXT.items()
            if key in asked
        ]
        yield f"The language model {name} was given {joined(given)}, and {how}."
        if options := [
            joined((self._code(f"{key}={value}") for value in values), "or")
            for key, values in asked.items()
            if key not in ("prompt", "method", "reasks", *_OWN_TEXT, *varied)
            and (values[1:] or f",{key}=" not in name)
        ]:
            yield f"It played with {joined(options)}."
        if (reasks := asked.get("reasks")) and set(ways) != {"logprobs"}:
            yield f"After an unusable reply it was asked again, at most {joined(reasks, 'or')} times."
        if served:
            is_partial = sum(served.values()) < cells.reindex(columns=["calls"])["calls"].sum()
            rest = "; for some replies no name was recorded" * bool(is_partial)
            yield f"Its server gave its name as {self._code.each(served)}{rest}."
        elif self._manifest.players.get(label, "").startswith("hf:"):
            has_revision = "revision=" in self._manifest.players[label]
            yield "It ran locally." if has_revision else "It ran locally, and its revision was not recorded."
        else:
            yield "No name from a server was recorded for it, so its exact version is not known."

    def _from_its_spec(self, label: str) -> dict[str, list[str]]:
        """Older folders have only the spec, which shows a prompt that was chosen, and not the default."""
        identity = self._manifest.players.get(label, "")
        specs = self._manifest.variants.get(label, {}).values() or [identity]
        found = [
            "template" if ",template=" in spec else (named := re.search(r",prompt=(\d)", spec)) and named[1]
            for spec in map(self._code.public, specs)
        ]
        return {"prompt": sorted(set(filter(None, found)))} if all(found) else {}

    def _served_names(self) -> dict[str, dict[str, int]]:
        """For each label, the replies under each name."""
        labels = {(c.key, rows.seat): rows.agent for c in self._manifest.cells for rows in c.certified}
        found = defaultdict[str, dict[str, int]](lambda: defaultdict(int))
        named = (each for folder in self._run.source.folders for each in folder.served_models())
        for each in dict.fromkeys(each._replace(model=without_places(each.model)) for each in named):
            found[labels.get((each.cell, each.seat), "")][each.model] += each.replies
        return found
