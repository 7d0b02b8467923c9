"""The tail generator: fine-tuning T5 on facts, and sampling and validating new tails."""

from collections.abc import Sequence

import torch

from sentwise.facts.examples import Example
from sentwise.facts.tails import strip_closing_punctuation
from sentwise.jobs.export import mask_spans
from sentwise.learning.validators import Candidate, Validator, validate_candidates
from sentwise.lm.inference.seq2seq import Seq2Seq
from sentwise.lm.loading import autocast_bfloat16
from sentwise.lm.training.seq2seq import train_seq2seq

DEFAULT_MAX_TAIL_TOKENS = 24
DEFAULT_TOP_K = 40
DEFAULT_TEMPERATURE = 0.8


def fit_generator(
    generator: Seq2Seq, facts: Sequence[Example], *, epochs: int, batch_size: int, learning_rate: float, seed: int
) -> int:
    """Train `generator` to predict the masked tails of `facts`, and return the number of optimizer steps.

    The keywords go to `train_seq2seq`.
    """
    pairs = build_denoising_pairs(facts)
    return train_seq2seq(generator, pairs, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, seed=seed)


def generate_candidates(
    generator: Seq2Seq,
    facts: Sequence[Example],
    validators: Sequence[Validator],
    *,
    seed: int,
    max_tail_tokens: int = DEFAULT_MAX_TAIL_TOKENS,
    top_k: int = DEFAULT_TOP_K,
    temperature: float = DEFAULT_TEMPERATURE,
) -> list[tuple[Example, str | None]]:
    """Sample a new tail for each fact, and return each generated sentence with its rejection reason or None.

    Greedy decoding would mostly reproduce the original tail, so tails are sampled.

    Args:
        generator: The model that fills the masked tails.
        facts: The source sentences.
        validators: The validators to apply, in order.
        seed: The sampling seed.
        max_tail_tokens: The maximum number of generated tokens per tail.
        top_k: The number of most probable tokens to sample from.
        temperature: The sampling temperature.
    """
    torch.manual_seed(seed)
    prompts = [prompt for prompt, _ in build_denoising_pairs(facts)]
    with autocast_bfloat16(generator.model.device):
        tails = generator.fill_masks(prompts, max_new_tokens=max_tail_tokens, top_k=top_k, temperature=temperature)
    candidates = [Candidate(_replace_tail(fact, tail), fact) for fact, tail in zip(facts, tails, strict=True)]
    reasons = validate_candidates(candidates, validators)
    return [(candidate.new, reason) for candidate, reason in zip(candidates, reasons, strict=True)]


def build_denoising_pairs(examples: Sequence[Example]) -> list[tuple[str, str]]:
    """Return an (input, target) pair for each of `examples`, with the tail masked in the input."""
    return [mask_spans(example.sentence, [(example.tail_start, example.tail_end)]) for example in examples]


def _replace_tail(example: Example, tail: str) -> Example:
    prefix = example.sentence[: example.tail_start]
    suffix = example.sentence[example.tail_end :]
    return Example(prefix + strip_closing_punctuation(tail) + suffix, example.tail_start)
