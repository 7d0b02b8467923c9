import random

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from sentwise.lm.inference.greedy import SUPPORTED_MODEL_TYPES, GreedyDecoder, is_model_supported
from sentwise.lm.inference.types import TokenizedPrompt

VOCABULARY_SIZE = 50


def make_tiny_model(model_type, **config_overrides):
    sizes = {"vocab_size": VOCABULARY_SIZE, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
    token_ids = {"pad_token_id": None, "bos_token_id": None, "eos_token_id": None}
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, **sizes, **heads, **token_ids, initializer_range=0.3, **config_overrides)
    return AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("model_type", SUPPORTED_MODEL_TYPES)
def test_output_matches_transformers_generate(model_type):
    model = make_tiny_model(model_type, sliding_window=None)
    rng = random.Random(0)
    assert is_model_supported(model)

    def sample_token_ids(max_length):
        return rng.choices(range(VOCABULARY_SIZE), k=rng.randint(1, max_length))

    prefixes = {"long": sample_token_ids(9) + [5] * 35, "short": sample_token_ids(5), "none": []}
    prompts = [
        TokenizedPrompt(prefix + sample_token_ids(40), rng.randint(1, 16), group=group)
        for _ in range(3)
        for group, prefix in prefixes.items()
    ]
    prompts += [
        TokenizedPrompt([1], 3, group="one token"),
        TokenizedPrompt([3, 4, 5], 3, group="one prompt"),
        TokenizedPrompt([*prefixes["long"], 1], 9, group="long"),
    ]
    # Questions on two passages, among them duplicates and the passage alone.
    for passage in ([5, 6, 7] * 12, [8, 9] * 20):
        questions = [[], [2], [2], [2, 3, 4], [9, 8, 7, 6, 5], [3, 3]]
        prompts += [TokenizedPrompt([*prefixes["long"], *passage, *ids], 4, group="long") for ids in questions]
    model.generation_config.eos_token_id = [0, 1]
    expected = []
    for token_ids, max_new_tokens, _, _ in prompts:
        [sequence] = model.generate(torch.tensor([token_ids]), min_new_tokens=1, max_new_tokens=max_new_tokens)
        expected.append(sequence[len(token_ids) :].tolist())
    decoder = GreedyDecoder(model, 8, max_prefill_tokens=140)
    outputs = decoder.generate_tokens(prompts, [0, 1], lambda prompt, output_ids: False)
    assert [output_ids for _, output_ids in sorted(outputs)] == expected


def test_shared_prefix_is_computed_once_and_finished_sequences_release_their_slots():
    model = make_tiny_model("llama")
    token_counts = []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: token_counts.append(inputs[0].numel()))
    prompts = [
        TokenizedPrompt([prefix_id] * 100 + [index, 1], 9 if index == 0 else 2, group=str(prefix_id))
        for index in range(4)
        for prefix_id in (7, 8)
    ]
    outputs = GreedyDecoder(model, 4).generate_tokens(prompts, [], lambda prompt, output_ids: False)
    assert [index for index, _ in outputs] == [2, 3, 4, 5, 6, 7, 0, 1]
    assert sum(token_counts) == 2 * 100 + 8 + 2 * 9 + 6 * 2


def test_passage_of_several_questions_is_computed_once():
    model = make_tiny_model("llama")
    input_shapes = []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: input_shapes.append(inputs[0].shape))
    prompts = [
        TokenizedPrompt([7] * 10 + [passage_id] * 50 + [question_id] * 4 + [1], 1)
        for question_id in (2, 3, 4)
        for passage_id in (8, 9)
    ]
    list(GreedyDecoder(model, 4).generate_tokens(prompts, [], lambda prompt, output_ids: False))
    assert input_shapes == [(1, 10), *[(1, 50), (3, 4), (3, 1)] * 2]


def test_prefill_batches_respect_max_prefill_tokens(monkeypatch):
    monkeypatch.setattr("sentwise.lm.inference.greedy._MIN_PREFILL_TOKENS", 0)
    model = make_tiny_model("llama")
    input_shapes = []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: input_shapes.append(inputs[0].shape))
    prompts = [TokenizedPrompt([7] * 10 + [length] * length + [1], 1) for length in (2, 10, 3, 9, 4)]
    list(GreedyDecoder(model, 5, max_prefill_tokens=45).generate_tokens(prompts, [], lambda prompt, output_ids: False))
    assert input_shapes == [(1, 10), (2, 10), (3, 4), (5, 1)]


def test_other_attention_types_are_unsupported():
    assert not is_model_supported(make_tiny_model("mistral", sliding_window=8))
    assert not is_model_supported(make_tiny_model("gemma2"))
