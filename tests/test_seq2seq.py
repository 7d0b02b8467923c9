import pytest
import torch

from sentwise.lm.inference.seq2seq import Seq2Seq

TEXTS = [
    "A dog is <extra_id_0>.",
    "To drive a car one needs <extra_id_0> and a lot of luck.",
    "<extra_id_0> is red",
    "The <extra_id_0> walks in the park every morning before work.",
    "translate English to German: The old house at the end of the road has been empty for many years.",
]


@pytest.fixture(scope="module")
def t5():
    return Seq2Seq("google-t5/t5-small", "cpu")


def test_fill_masks_matches_transformers_generate(t5):
    options = {"max_new_tokens": 8, "eos_token_id": [t5.tokenizer.eos_token_id, t5.get_sentinel_id(1)]}
    sequences = [t5.model.generate(**t5.tokenizer(text, return_tensors="pt"), **options)[0] for text in TEXTS]
    assert len(set(map(len, sequences))) > 2
    expected = [t5.tokenizer.decode(token_ids, skip_special_tokens=True).strip() for token_ids in sequences]
    assert t5.fill_masks(TEXTS, max_new_tokens=8) == expected


def test_sampling_is_determined_by_seed(t5):
    def sample_spans(seed):
        torch.manual_seed(seed)
        return t5.fill_masks(TEXTS, max_new_tokens=6, top_k=40, temperature=0.8)

    assert sample_spans(0) == sample_spans(0) != sample_spans(1)


def test_compute_losses_matches_model_loss(t5):
    all_candidates = ["<extra_id_0> water", "<extra_id_0> a big tree", "<extra_id_0> ice"]
    targets = [all_candidates[: index % 3 + 1] for index in range(len(TEXTS))]
    for text, candidates, losses in zip(TEXTS, targets, t5.compute_losses(TEXTS, targets), strict=True):
        inputs = t5.tokenizer(text, return_tensors="pt")
        expected = []
        for candidate in candidates:
            labels = t5.tokenizer(candidate, add_special_tokens=False, return_tensors="pt").input_ids
            expected.append(t5.model(**inputs, labels=labels).loss.item())
        assert losses == pytest.approx(expected, abs=1e-4)
