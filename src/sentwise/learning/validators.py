"""Validators that filter generated sentences.

A validator is any callable that takes a sequence of candidates and returns, for each one, None or a rejection reason.
"""

import math
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import NamedTuple

import torch
from torch.nn import functional
from transformers import AutoModel, AutoModelForCausalLM

from sentwise.errors import SentwiseError
from sentwise.facts.examples import Example
from sentwise.facts.splitter import Splitter
from sentwise.lm.loading import load_pretrained, resolve_device

_EMBEDDING_BATCH_SIZE = 16
_MAX_PERPLEXITY_TOKENS = 512


class Candidate(NamedTuple):
    """A generated sentence to validate.

    Attributes:
        new: The generated sentence.
        source: The extracted sentence with the same prefix.
    """

    new: Example
    source: Example


type RejectionReasons = Sequence[str | None]
type Validator = Callable[[Sequence[Candidate]], RejectionReasons]


@dataclass(frozen=True)
class LengthValidator:
    """Rejects tails that are too short or too long.

    Attributes:
        min_characters: The minimum number of characters in a tail.
        max_words: The maximum number of words in a tail.
    """

    min_characters: int = 3
    max_words: int = 16

    def __call__(self, candidates: Sequence[Candidate]) -> RejectionReasons:
        return [self._check_length(candidate.new.tail) for candidate in candidates]

    def _check_length(self, tail: str) -> str | None:
        if len(tail) < self.min_characters:
            return "too short"
        return "too long" if len(tail.split()) > self.max_words else None


@dataclass(frozen=True)
class NoveltyValidator:
    """Rejects duplicate sentences, and tails that repeat their own words or occur in their prefix."""

    def __call__(self, candidates: Sequence[Candidate]) -> RejectionReasons:
        seen_sentences = {candidate.source.sentence.lower() for candidate in candidates}
        reasons: list[str | None] = []
        for candidate in candidates:
            sentence = candidate.new.sentence.lower()
            if sentence in seen_sentences:
                reasons.append("duplicate")
            else:
                reasons.append("repetition" if _has_repetition(candidate.new) else None)
            seen_sentences.add(sentence)
        return reasons


def _has_repetition(example: Example) -> bool:
    words = example.tail.lower().split()
    bigrams = list(pairwise(words))
    has_repeated_bigram = len(set(bigrams)) < len(bigrams)
    has_doubled_word = any(first == second for first, second in bigrams)
    is_in_prefix = f" {' '.join(words)} " in f" {example.prefix.lower()} "
    return has_repeated_bigram or has_doubled_word or is_in_prefix


@dataclass(frozen=True)
class PerplexityValidator:
    """Rejects sentences whose perplexity is much higher than that of their source.

    Attributes:
        max_ratio: The maximum ratio of the generated sentence's perplexity to its source's.
        model: The name or directory of a causal language model.
        device: "auto", "cpu" or "cuda".
    """

    max_ratio: float = 2.0
    model: str = "distilbert/distilgpt2"
    device: str = "auto"

    @torch.inference_mode()
    def __call__(self, candidates: Sequence[Candidate]) -> RejectionReasons:
        model, tokenizer = load_pretrained(AutoModelForCausalLM, self.model)
        model.to(resolve_device(self.device))

        def compute_loss(example: Example) -> float:
            token_ids = tokenizer.encode(example.sentence, add_special_tokens=False)[-_MAX_PERPLEXITY_TOKENS:]
            input_ids = torch.tensor([[tokenizer.eos_token_id, *token_ids]], device=model.device)
            return model(input_ids, labels=input_ids).loss.item()

        log_ratios = [compute_loss(candidate.new) - compute_loss(candidate.source) for candidate in candidates]
        return ["perplexity" if log_ratio > math.log(self.max_ratio) else None for log_ratio in log_ratios]


@dataclass(frozen=True)
class SimilarityValidator:
    """Rejects sentences whose embedding is too far from, or too close to, that of their source.

    Attributes:
        min_similarity: The minimum cosine similarity.
        max_similarity: The maximum cosine similarity.
        model: The name or directory of a sentence embedding model.
        device: "auto", "cpu" or "cuda".
    """

    min_similarity: float = 0.6
    max_similarity: float = 0.99
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    device: str = "auto"

    @torch.inference_mode()
    def __call__(self, candidates: Sequence[Candidate]) -> RejectionReasons:
        model, tokenizer = load_pretrained(AutoModel, self.model)
        model.to(resolve_device(self.device))
        tokenizer.truncation_side = "left"  # A candidate differs from its source only in the suffix.
        similarities: list[float] = []
        for batch in batched(candidates, _EMBEDDING_BATCH_SIZE, strict=False):
            sentences = [example.sentence for candidate in batch for example in candidate]
            inputs = tokenizer(sentences, padding=True, truncation=True, return_tensors="pt").to(model.device)
            embeddings = (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            similarities += functional.cosine_similarity(embeddings[::2], embeddings[1::2]).tolist()
        return [self._check_similarity(similarity) for similarity in similarities]

    def _check_similarity(self, similarity: float) -> str | None:
        if similarity < self.min_similarity:
            return "off topic"
        return "too similar" if similarity > self.max_similarity else None


@dataclass(frozen=True)
class ConfidenceValidator:
    """Rejects sentences for which a splitter does not predict the generated tail.

    Attributes:
        min_confidence: The minimum confidence of the splitter's prediction.
        model: A splitter's model directory. None selects the bundled splitter.
    """

    min_confidence: float = 0.5
    model: str | None = None

    def __call__(self, candidates: Sequence[Candidate]) -> RejectionReasons:
        splitter = Splitter(self.model, min_confidence=self.min_confidence)
        sentences = (candidate.new.sentence for candidate in candidates)
        predictions = splitter.split_many(sentences, presplit=True, keep_all=True)
        return [
            None if facts[0].tail == candidate.new.tail else "splitter disagrees"
            for candidate, facts in zip(candidates, predictions, strict=True)
        ]


DEFAULTS: tuple[Validator, ...] = (LengthValidator(), NoveltyValidator())

_VALIDATOR_CLASSES: dict[str, Callable[..., Validator]] = {
    "length": LengthValidator,
    "novelty": NoveltyValidator,
    "perplexity": PerplexityValidator,
    "similarity": SimilarityValidator,
    "confidence": ConfidenceValidator,
}

# Each built-in validator's name in run.json, and the attribute behind each stored field. Runs resume only if the stored
# names match, so they must not change.
_STORED_NAMES: dict[type, tuple[str, dict[str, str]]] = {
    LengthValidator: ("Length", {"min_characters": "min_characters", "max_words": "max_words"}),
    NoveltyValidator: ("Novelty", {}),
    PerplexityValidator: ("Perplexity", {"max_ratio": "max_ratio", "model": "model", "device": "device"}),
    SimilarityValidator: (
        "Similarity",
        {"low": "min_similarity", "high": "max_similarity", "model": "model", "device": "device"},
    ),
    ConfidenceValidator: ("Confidence", {"min_confidence": "min_confidence", "model": "model"}),
}


def validate_candidates(candidates: Sequence[Candidate], validators: Sequence[Validator]) -> list[str | None]:
    """Return the first rejection reason for each of `candidates`, or None if it is accepted.

    `validators` run in order, and each receives only the candidates that all earlier ones accepted.
    """
    reasons: list[str | None] = [None if candidate.new.tail else "empty" for candidate in candidates]
    for validator in validators:
        accepted_indices = [index for index, reason in enumerate(reasons) if not reason]
        if not accepted_indices:
            break
        results = list(validator([candidates[index] for index in accepted_indices]))
        if len(results) != len(accepted_indices) or not all(isinstance(result, str | None) for result in results):
            raise SentwiseError(
                f"validator {describe_validator(validator)} must return None or a string for each of its "
                f"{len(accepted_indices)} candidates, got {reprlib.repr(results)}"
            )
        for index, reason in zip(accepted_indices, results, strict=True):
            reasons[index] = reason or None
    return reasons


def describe_validator(validator: Validator) -> str:
    """Return the description of `validator` that run.json stores. It is the same in every process."""
    if type(validator) in _STORED_NAMES:
        type_name, attributes = _STORED_NAMES[type(validator)]
        fields = ", ".join(f"{key}={getattr(validator, attribute)!r}" for key, attribute in attributes.items())
        return f"{type_name}({fields})"
    description = repr(validator)
    if " at 0x" in description:  # A default repr contains a memory address.
        return getattr(validator, "__qualname__", type(validator).__qualname__)
    return description


def parse_validator(specification: str) -> Validator:
    """Return the built-in validator for `specification`: `name`, or `name=number` to set its first field."""
    name, _, threshold = specification.partition("=")
    try:
        validator_class = _VALIDATOR_CLASSES[name]
        return validator_class(float(threshold)) if threshold else validator_class()
    except KeyError, TypeError, ValueError:
        raise SentwiseError(
            f"invalid validator '{specification}': choose from {', '.join(_VALIDATOR_CLASSES)}"
        ) from None
