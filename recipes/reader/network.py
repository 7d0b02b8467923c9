"""The reader's network in torch, its batches and its loss."""

import random
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import torch
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerBase

from recipes.reader.examples import ReaderExample
from sentwise.facts.reader import LABELS, MAX_TOKENS

BASE_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
BATCH_SIZE = 32
BUCKET_BATCH_COUNT = 50
TEMPERATURE = 2.0
MASKED_LOGIT = -1e4


class BoundaryDistribution(NamedTuple):
    """Candidate character `offsets` of an answer and their `probabilities`, both as [candidate, start or end]."""

    offsets: Tensor
    probabilities: Tensor


class ReaderNetwork(nn.Module):
    """A cross-encoder with a head for the label and one for the span's first and last token."""

    def __init__(self, base_model: str = BASE_MODEL, dropout: float = 0.0) -> None:
        super().__init__()
        reranker = AutoModelForSequenceClassification.from_pretrained(
            base_model, hidden_dropout_prob=dropout, attention_probs_dropout_prob=dropout
        )
        self.encoder = reranker.bert
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.span_head = nn.Linear(reranker.config.hidden_size, 2)
        self.label_head = nn.Linear(reranker.config.hidden_size, len(LABELS))
        with torch.no_grad():  # The reranker's relevance score is a good initial estimate of "has an answer".
            self.label_head.weight.zero_()
            self.label_head.weight[LABELS.index("none")] = -0.4 * reranker.classifier.weight[0]

    def forward(self, input_ids: Tensor, token_type_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the label logits as [pair, label], and the span logits as [pair, token, start or end]."""
        output = self.encoder(input_ids=input_ids, token_type_ids=token_type_ids, attention_mask=attention_mask)
        span_logits = self.span_head(output.last_hidden_state)
        return self.label_head(output.pooler_output), span_logits.masked_fill(
            token_type_ids[..., None] == 0, MASKED_LOGIT
        )


def iter_example_batches(
    examples: Sequence[ReaderExample], tokenizer: PreTrainedTokenizerBase, rng: random.Random
) -> Iterator[Sequence[ReaderExample]]:
    """Yield batches of similar token count, so that little of each is padding."""
    for bucket in batched(examples, BATCH_SIZE * BUCKET_BATCH_COUNT, strict=False):
        ordered = sorted(bucket, key=lambda example: len(tokenizer.tokenize(f"{example.question} {example.context}")))
        batches = list(batched(ordered, BATCH_SIZE, strict=False))
        rng.shuffle(batches)
        yield from batches


def _map_boundaries_to_tokens(distribution: BoundaryDistribution, encoding: Encoding) -> Tensor:
    """Return `distribution` over the tokens of `encoding`, as [token, start or end].

    A boundary's probability goes to the context token that has the answer's first or last character.
    """
    characters = distribution.offsets - torch.tensor([0, 1])
    token_offsets = torch.tensor(encoding.offsets) * torch.tensor(encoding.type_ids)[:, None]
    token_starts, token_ends = token_offsets[:, None].split(1, -1)
    is_inside = (token_starts <= characters) & (characters < token_ends)
    probabilities = (is_inside * distribution.probabilities).sum(1)
    return functional.normalize(probabilities, p=1, dim=0)


def _compute_span_loss(
    span_logits: Tensor, distributions: Sequence[BoundaryDistribution | None], encodings: Sequence[Encoding]
) -> Tensor:
    """Return the mean cross-entropy of `span_logits` with `distributions`. A pair whose element is None has loss 0."""
    targets = torch.zeros(span_logits.shape)
    for index, distribution in enumerate(distributions):
        if distribution:
            targets[index] = _map_boundaries_to_tokens(distribution, encodings[index])
    return functional.cross_entropy(span_logits, targets.to(span_logits.device))


def _build_gold_distribution(example: ReaderExample) -> BoundaryDistribution | None:
    if example.label != "span":
        return None
    return BoundaryDistribution(torch.tensor([[example.start, example.end]]), torch.ones(1, 2))


def compute_loss(
    network: ReaderNetwork,
    tokenizer: PreTrainedTokenizerBase,
    examples: Sequence[ReaderExample],
    teacher_distributions: Sequence[BoundaryDistribution | None],
) -> Tensor:
    """Return the mean cross-entropy of the labels, of the gold spans, and of the `teacher_distributions`."""
    inputs = tokenizer(
        [example.question for example in examples],
        [example.context for example in examples],
        padding=True,
        truncation=True,
        max_length=MAX_TOKENS,
        return_tensors="pt",
    )
    device = network.encoder.device
    labels = torch.tensor([LABELS.index(example.label) for example in examples], device=device)
    label_logits, span_logits = network(**inputs.to(device))
    gold_loss = _compute_span_loss(span_logits, list(map(_build_gold_distribution, examples)), inputs.encodings)
    teacher_loss = _compute_span_loss(span_logits / TEMPERATURE, teacher_distributions, inputs.encodings)
    return functional.cross_entropy(label_logits, labels) + gold_loss + TEMPERATURE**2 * teacher_loss
