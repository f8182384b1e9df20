"""Tiny random models of other families, with chat templates of our own in their styles."""

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from support.common import view_after

from regret_envs import AgentStopped
from regret_envs.agents import make_agent
from regret_envs.agents.llm.backend import Request
from regret_envs.agents.llm.local import LocalModel, load

MARKS = ["<s>", "<open>", "<close>", "<think>", "</think>"]
TURNS = "{% for turn in messages %}<open>{{ turn.role }}\n BODY<close>\n{% endfor %}"
OPENING = "{% if add_generation_prompt %}<open>assistant\n THOUGHT{% endif %}"
PLAIN = "<s>" + TURNS.replace(" BODY", "{{ turn.content | trim }}") + OPENING.replace(" THOUGHT", "")
# A reply begins inside a thought; a finished one has the thought closed before its text.
THINKING = TURNS.replace(" BODY", "{{ '<think></think>' if turn.role == 'assistant' }}{{ turn.content }}")
THINKING += OPENING.replace(" THOUGHT", "<think>")
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"num_key_value_heads": 2, "initializer_range": 0.5, "max_position_embeddings": 2048}
SIZES |= {"vocab_size": 256 + len(MARKS), "pad_token_id": 0, "bos_token_id": 256, "eos_token_id": 258}
SWITCH = 400  # in tokens, which are bytes here. The prompts below cross it.
LONGROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
FAMILIES = {
    "gemma3_text": {"head_dim": 8, "sliding_window": SWITCH},
    "phi3": {"original_max_position_embeddings": SWITCH, "rope_parameters": LONGROPE},
    "qwen3": {"head_dim": 8},
}


def saved(folder, family, template=None, **generation):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({byte: at for at, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    core.add_special_tokens(MARKS + ["<image>"] * (family == "gemma3_text"))  # that one has no logit
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<close>")
    tokenizer.chat_template = template or (THINKING if family == "qwen3" else PLAIN)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES, **FAMILIES[family])
    model = transformers.AutoModelForCausalLM.from_config(config)
    model.generation_config.update(**generation)
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


def questions(path, rounds):
    return make_agent(f"hf:{path}").questions(view_after([(0, 1)] * rounds))


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_are_those_of_one_plain_pass_as_the_prompt_grows(tmp_path, family):
    backend = LocalModel(path := saved(tmp_path, family), None, None, 8)
    model, _, endings, _ = load(path, None, None)
    lengths = []
    for rounds in (0, 1, 8, 9):
        request = questions(path, rounds)[0]
        (reply,) = backend.ask([request])
        for label, (tokens, start, _) in zip(request.labels, backend.candidates(request), strict=True):
            with torch.no_grad():
                logs = model(torch.tensor([tokens])).logits[0].log_softmax(-1)
            expected = sum(logs[at - 1, tokens[at]] for at in range(start, len(tokens)))
            assert np.log(reply.tokens[label]) == pytest.approx(
                float(expected + logs[-1, endings].logsumexp(0)), abs=1e-3
            )
        lengths.append(len(tokens))
    assert lengths[0] < SWITCH < lengths[-1]


def test_a_prefill_lands_after_the_thought(tmp_path):
    path = saved(tmp_path, "qwen3")
    tokens, *_ = LocalModel(path, None, None, 8).candidates(questions(path, 0)[0])[0]
    assert load(path, None, None).tokenizer.decode(tokens).endswith("<think></think>Answer: C")


def test_a_template_that_cannot_continue_a_reply_is_refused(tmp_path):
    path = saved(tmp_path, "qwen3", "{{ messages[0].content }}")
    with pytest.raises(AgentStopped, match="prefill=false"):
        make_agent(f"hf:{path}").act(view_after())


def test_a_models_own_sampling_settings_are_not_used(tmp_path):
    narrow = {"do_sample": True, "repetition_penalty": 5.0, "min_p": 0.9, "top_p": 0.1}
    paths = saved(tmp_path / "plain", "qwen3"), saved(tmp_path / "narrow", "qwen3", **narrow)
    request = Request(({"role": "user", "content": "C or D?"},), (0, 0, 0, 0), ("C", "D"))
    plain, other = (LocalModel(path, None, None, 30).ask([request])[0] for path in paths)
    assert plain == other
    assert len(set(plain.text)) > 5


def test_a_label_does_not_take_the_probability_of_longer_ones(tmp_path):
    backend = LocalModel(path := saved(tmp_path, "qwen3"), None, None, 8)
    model, tokenizer, endings, _ = load(path, None, None)
    request = Request(
        ({"role": "user", "content": "How much?"},), (0,), ("0", "0.25", "0.5", "1"), scored=True
    )
    prompt = backend.candidates(request)[0].tokens[:-1]
    zero, point, five = tokenizer.convert_tokens_to_ids(list("0.5"))

    @torch.no_grad()
    def after(*tokens):
        return model(torch.tensor([[*prompt, *tokens]])).logits[0, -1].double().softmax(-1)

    ends_at_once = after(zero)[endings[endings != point]].sum()
    ends_a_sentence = after(zero)[point] * after(zero, point)[endings].sum()
    half = after(zero)[point] * after(zero, point)[five] * after(zero, point, five)[endings].sum()
    found = backend.ask([request])[0].tokens
    assert found["0"] == pytest.approx(float(after()[zero] * (ends_at_once + ends_a_sentence)), rel=1e-5)
    assert found["0.5"] == pytest.approx(float(after()[zero] * half), rel=1e-4)
    assert found["0"] != pytest.approx(float(after()[zero] * after(zero)[endings].sum()), rel=1e-4)


@pytest.mark.parametrize(("before_a_reply", "scored"), [("", "<open>C"), (" ", "<open> C")])
def test_a_reply_begins_with_a_space_only_where_the_template_puts_one(tmp_path, before_a_reply, scored):
    turn = "{{ '<open>GAP' if turn.role == 'assistant' }}{{ turn.content }}<close>".replace(
        "GAP", before_a_reply
    )
    template = "{% for turn in messages %}" + turn + "{% endfor %}{{ '<open>' if add_generation_prompt }}"
    path = saved(tmp_path, "qwen3", template)
    request = make_agent(f"hf:{path},prefill=false").questions(view_after())[0]
    tokens, *_ = LocalModel(path, None, None, 8).candidates(request)[0]
    assert load(path, None, None).tokenizer.decode(tokens).endswith(scored)


def test_a_template_writes_the_same_date_on_every_day(tmp_path):
    path = saved(tmp_path, "qwen3", "{{ strftime_now('%d %b %Y') }}" + PLAIN)
    tokens, *_ = LocalModel(path, None, None, 8).candidates(questions(path, 0)[0])[0]
    assert load(path, None, None).tokenizer.decode(tokens).startswith("26 Jul 2024")


def test_a_local_models_draws_stay_as_they_were_released():
    """They are seeded by the text of the request, so a new field or name would change them."""
    request = Request(({"role": "user", "content": "C or D?"},), (0, 0, 0, 0), ("C", "D"))
    assert repr(request) == (
        "Request(messages=({'role': 'user', 'content': 'C or D?'},), sample=(0, 0, 0, 0), labels=('C', 'D'), "
        "scored=False, schema=None, temperature=None)"
    )
