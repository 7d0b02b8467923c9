"""The teacher: DistilRoBERTa, trained on about half of the text, and its outputs on all of the text."""

import logging
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model
from torch import Tensor
from transformers import AutoModel

from recipes.splitter.distil import STATE_SUMMARY_SIZE, fit_state_projection
from sentwise.learning.networks.transformer import TransformerNetwork
from sentwise.learning.segmenter.tagger import LABEL_COUNT, fit_tagger
from sentwise.lm.loading import autocast_bfloat16, load_pretrained, resolve_device

logger = logging.getLogger("sentwise.recipes")

BASE_MODEL = "distilbert/distilroberta-base"
STEPS = 1000
BATCH_SIZE = 12
LEARNING_RATE = 1.2e-4
_TRAINING_WINDOW = 80
_INFERENCE_WINDOW = 96
_INFERENCE_BATCH_SIZE = 24
# The outputs for this many words at each end of an inference window are discarded, as they lack context.
_MARGIN = 8
_MAX_PROJECTION_WINDOWS = 200
_LOG_INTERVAL_BATCHES = 100


def load_or_train_teacher(
    words: NDArray[np.int32], labels: NDArray[np.bool_], weights_path: Path
) -> TransformerNetwork:
    """Load the teacher from `weights_path` if it exists. Otherwise train on `words` and `labels`, and save it there."""
    torch.manual_seed(0)
    model, tokenizer = load_pretrained(AutoModel, BASE_MODEL, add_pooling_layer=False)
    network = TransformerNetwork(
        model, cls_token_id=tokenizer.cls_token_id, sep_token_id=tokenizer.sep_token_id, channel_count=LABEL_COUNT
    )
    if weights_path.exists():
        load_model(network, weights_path)
    else:
        fit_tagger(
            network,
            words,
            labels,
            steps=STEPS,
            batch_size=BATCH_SIZE,
            learning_rate=LEARNING_RATE,
            seed=0,
            device="auto",
            window=_TRAINING_WINDOW,
        )
        save_model(network, str(weights_path))
    return network.to(resolve_device("auto")).eval()


@torch.inference_mode()
def compute_teacher_outputs(network: TransformerNetwork, words: NDArray[np.int32]) -> NDArray[np.float16]:
    """Return, for each of `words`, the label probabilities of `network` followed by its projected hidden state."""
    device = network.head.weight.device
    stride = _INFERENCE_WINDOW - 2 * _MARGIN
    padded_words = torch.from_numpy(np.pad(words, [(_MARGIN, _INFERENCE_WINDOW), (0, 0)], "wrap")).to(device)
    windows = padded_words.unfold(0, _INFERENCE_WINDOW, stride).mT

    def compute_hidden_states(batch: Tensor) -> Tensor:
        with autocast_bfloat16(device):
            return network.encode(batch.long())[:, _MARGIN:-_MARGIN].flatten(0, 1).float()

    sample_windows = windows[:: len(windows) // _MAX_PROJECTION_WINDOWS + 1]
    mean_state, projection = fit_state_projection(compute_hidden_states(sample_windows))
    outputs = padded_words.new_empty(len(windows) * stride, LABEL_COUNT + STATE_SUMMARY_SIZE, dtype=torch.float16)
    word_count = 0
    for batch_index, batch in enumerate(windows.split(_INFERENCE_BATCH_SIZE)):
        hidden_states = compute_hidden_states(batch)
        probabilities = network.head(hidden_states).sigmoid()
        projected_states = (hidden_states - mean_state) @ projection
        outputs[word_count : word_count + len(hidden_states)] = torch.cat([probabilities, projected_states], 1)
        word_count += len(hidden_states)
        if batch_index % _LOG_INTERVAL_BATCHES == 0:
            logger.info("computed teacher outputs for %d words", word_count)
    return outputs[: len(words)].cpu().numpy()
