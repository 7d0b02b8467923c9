"""The entry point of the attention study."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TypedDict

import numpy as np
from transformers import AutoModelForCausalLM

from sentwise.errors import SentwiseError, require_positive
from sentwise.experiments.delimiters.attention.activations import (
    DELIMITER_TYPE,
    OTHER_TYPE,
    PERIOD_TYPE,
    TOKEN_TYPE_NAMES,
    FloatArray,
    extract_activations,
)
from sentwise.experiments.delimiters.attention.heatmaps import save_heatmaps
from sentwise.experiments.delimiters.attention.probe import ProbeResult, run_probe
from sentwise.io.storage.directories import create_directory_atomically
from sentwise.io.storage.manifests import write_manifest
from sentwise.lm.loading import load_pretrained, resolve_device
from sentwise.marking.marker import Marker
from sentwise.marking.messages import DELIMITER


class ModelAttention(TypedDict):
    """The results for one model.

    Attributes:
        attention_by_layer: The mean attention that each token type receives in each layer. Uniform attention is 1.
        delimiter_to_other: The ratio of the attention to delimiters to the attention to other tokens.
        delimiter_to_full_stop: The ratio of the attention to delimiters to the attention to periods.
        probe: The probe's accuracy, or None if there are too few sentences.
    """

    attention_by_layer: dict[str, list[float]]
    delimiter_to_other: float
    delimiter_to_full_stop: float
    probe: ProbeResult | None


class AttentionReport(TypedDict):
    """The content of attention.json: the text count, the token limit and the results by model name."""

    texts: int
    max_length: int
    models: dict[str, ModelAttention]


def analyze_attention(
    models: Sequence[str],
    texts: Iterable[str],
    output: str | os.PathLike[str],
    *,
    delimiter: str = DELIMITER,
    limit: int = 100,
    max_length: int = 256,
    device: str = "auto",
) -> AttentionReport:
    """Measure the attention to delimiters, and probe their hidden states.

    Args:
        models: Hub names or model directories.
        texts: Unmarked texts. Those with fewer than two sentences are skipped.
        output: The new or empty directory that receives attention.json and one PNG file per model.
        delimiter: The delimiter to insert after each sentence.
        limit: The maximum number of texts.
        max_length: The number of tokens at which each text is truncated.
        device: "auto", "cpu" or "cuda".
    """
    require_positive(limit=limit, max_length=max_length)
    multi_sentence_texts = (text for text in Marker(delimiter).mark_many(texts) if text.count(delimiter) > 1)
    marked_texts = list(islice(multi_sentence_texts, limit))
    if not marked_texts:
        raise SentwiseError("no input text has at least two sentences")
    report: AttentionReport = {"texts": len(marked_texts), "max_length": max_length, "models": {}}
    with create_directory_atomically(Path(output)) as output_directory:
        for model_number, model_name in enumerate(models, 1):
            model, tokenizer = load_pretrained(AutoModelForCausalLM, model_name, attn_implementation="eager")
            model.to(resolve_device(device)).eval()
            activations = [extract_activations(model, tokenizer, text, delimiter, max_length) for text in marked_texts]
            pair_counts = sum(text.pair_counts for text in activations)
            if not np.all(pair_counts):
                raise SentwiseError(
                    f"the texts contain no delimiter or no period within max_length={max_length} tokens"
                )
            mean_attention = np.divide(sum(text.attention_totals for text in activations), pair_counts)
            report["models"][model_name] = {
                "attention_by_layer": dict(zip(TOKEN_TYPE_NAMES, mean_attention.T.round(3).tolist(), strict=True)),
                "delimiter_to_other": _compute_delimiter_ratio(mean_attention, OTHER_TYPE),
                "delimiter_to_full_stop": _compute_delimiter_ratio(mean_attention, PERIOD_TYPE),
                "probe": run_probe(activations),
            }
            save_heatmaps(output_directory / f"model-{model_number}.png", model_name, mean_attention, activations[0])
        write_manifest(output_directory / "attention.json", "attention study", **report)
    return report


def _compute_delimiter_ratio(mean_attention: FloatArray, token_type: int) -> float:
    """Return the attention to delimiters divided by the attention to `token_type`, each averaged over layers."""
    return round(float(mean_attention[:, DELIMITER_TYPE].mean() / mean_attention[:, token_type].mean()), 3)
