"""The teacher: the lower layers of RoBERTa, which encode syntax, fine-tuned on every labelled source."""

import random
from pathlib import Path

import torch
from safetensors.torch import load_model, save_model
from transformers import AutoModel

from recipes.splitter import sources
from sentwise.facts.pointer import CHANNEL_COUNT
from sentwise.learning.networks.transformer import TransformerNetwork
from sentwise.learning.splitter.targets import build_epoch_batches, encode_example, fit_pointer
from sentwise.lm.loading import load_pretrained
from sentwise.neural.words import WordEncoder

BASE_MODEL = "FacebookAI/roberta-base"
LAYER_COUNT = 8
_BATCH_WORDS = 480


def train_teacher(data_directory: Path, work_directory: Path) -> tuple[TransformerNetwork, WordEncoder]:
    """Train the teacher, or load its cached weights from `work_directory`."""
    torch.manual_seed(0)
    base_model, tokenizer = load_pretrained(AutoModel, BASE_MODEL)
    base_model.encoder.layer = base_model.encoder.layer[:LAYER_COUNT]
    base_model.pooler = None
    network = TransformerNetwork(
        base_model,
        cls_token_id=tokenizer.cls_token_id,
        sep_token_id=tokenizer.sep_token_id,
        channel_count=CHANNEL_COUNT,
    )
    encoder = WordEncoder(tokenizer.backend_tokenizer)
    weights_path = work_directory / "teacher.safetensors"
    if weights_path.exists():
        load_model(network, weights_path)
        return network.eval(), encoder

    labelled = sources.load_model_labelled_examples(data_directory)[sources.HELD_OUT_COUNT :]
    conceptnet = sources.load_conceptnet_examples(data_directory)
    templates = sources.load_template_examples(data_directory)
    treebank = sources.load_treebank_examples(data_directory)
    # The noisier sources shrink with each epoch, so that training ends on the most accurate labels.
    examples_by_epoch = [
        labelled + conceptnet[:2500] + templates[:900] + treebank[:2500],
        labelled + conceptnet[2500:5000] + templates[900:1500],
        labelled + conceptnet[5000:] + templates[1500:2000],
    ]
    rng = random.Random(0)
    batches = []
    for examples in examples_by_epoch:
        targets = [encode_example(sources.augment_style(example, rng), encoder, network.window) for example in examples]
        batches += build_epoch_batches([target for target in targets if target], _BATCH_WORDS, rng)
    parameter_groups = [
        {"params": [parameter for parameter in base_model.parameters() if parameter.requires_grad]},
        {"params": network.head.parameters(), "lr": 1e-3},
        {"params": network.shapes.parameters()},
    ]
    fit_pointer(network, batches, learning_rate=7e-5, seed=0, parameter_groups=parameter_groups)
    save_model(network, str(weights_path))
    return network, encoder
