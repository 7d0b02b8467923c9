"""Fine-tuning a pointer from a base model, and saving its files."""

import logging
import random
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from sentwise.errors import SentwiseError
from sentwise.facts.examples import Example
from sentwise.facts.pointer import CHANNEL_COUNT, compute_span_probabilities, compute_tail_probabilities
from sentwise.facts.spans import SPANS_SUBDIRECTORY
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest
from sentwise.learning.networks.base import WordNetwork
from sentwise.learning.networks.recurrent_onnx import import_recurrent
from sentwise.learning.networks.serialization import load_transformer, load_word_encoder, save_network
from sentwise.learning.networks.transformer import TransformerNetwork
from sentwise.learning.splitter.targets import Target, build_epoch_batches, encode_example, fit_pointer
from sentwise.lm.loading import ModelSource, load_pretrained
from sentwise.neural.runtime import ONNX_FILE_NAME
from sentwise.neural.words import WordEncoder

logger = logging.getLogger(__name__)

_REPLAY_PATH = Path(__file__).with_name("replay.txt")
_DEFAULT_EPOCHS = 2
_MIN_REPLAY_COUNT = 8
_INHERITED_MANIFEST_KEYS = ("window", "spans", "tokens", "min_confidence")


class PointerTrainer:
    """Loads, fine-tunes and saves a pointer.

    Args:
        base: The directory of a pointer splitter, or the name or directory of a pretrained encoder such as BERT.
    """

    def __init__(self, base: ModelSource) -> None:
        base_directory = Path(base)
        self.network: WordNetwork
        self._span_network_directory = base_directory / SPANS_SUBDIRECTORY
        if (base_directory / MODEL_MANIFEST).exists():
            self.manifest = read_manifest(base_directory / MODEL_MANIFEST, "splitter")
            if self.manifest["arch"] != "pointer":
                raise SentwiseError(f"base '{base}' is a {self.manifest['arch']} splitter, but arch is 'pointer'")
            self.network = _load_network(base_directory, self.manifest)
            self.encoder = load_word_encoder(base_directory)
        else:
            model, tokenizer = load_pretrained(AutoModel, base)
            if tokenizer.cls_token_id is None or model.config.is_encoder_decoder:
                raise SentwiseError(
                    f"base must be an encoder such as BERT for arch 'pointer', got '{base}'. For T5, pass --arch t5"
                )
            self.network = TransformerNetwork(
                model,
                cls_token_id=tokenizer.cls_token_id,
                sep_token_id=tokenizer.sep_token_id,
                channel_count=CHANNEL_COUNT,
            )
            self.encoder = WordEncoder(tokenizer.backend_tokenizer)
            special_tokens = {"first_token": tokenizer.cls_token_id, "last_token": tokenizer.sep_token_id}
            self.manifest = {"window": self.network.window, "spans": False, "tokens": special_tokens}

    def fit_examples(
        self,
        examples: Sequence[Example],
        *,
        epochs: int | None,
        batch_size: int,
        learning_rate: float | None,
        seed: int,
        device: str,
        min_steps: int,
        replay_ratio: float,
        min_head_learning_rate: float,
    ) -> int:
        """Train on `examples`, and return the number of optimizer steps. See `SplitterTrainingConfig` for the rest."""
        targets = self._encode_examples(examples)
        rng = random.Random(seed)
        words_per_batch = batch_size * sum(len(target["words"]) for target in targets) // len(targets)
        replay_targets = self._build_replay_targets() if self.manifest["spans"] else []
        replay_count = max(int(len(targets) * replay_ratio), _MIN_REPLAY_COUNT)
        batches: list[list[Target]] = []
        epoch_count = 0
        while epoch_count < (epochs or _DEFAULT_EPOCHS) or (epochs is None and len(batches) < min_steps):
            replay_sample = rng.choices(replay_targets, k=replay_count) if replay_targets else []
            batches += build_epoch_batches(targets + replay_sample, words_per_batch, rng)
            epoch_count += 1
        encoder_parameters = [
            parameter
            for name, parameter in self.network.named_parameters()
            if parameter.requires_grad and not name.startswith("head.")
        ]
        learning_rate = learning_rate or self.network.default_learning_rate
        parameter_groups: list[dict[str, Any]] = [
            {"params": encoder_parameters},
            {"params": list(self.network.head.parameters()), "lr": max(learning_rate, min_head_learning_rate)},
        ]
        return fit_pointer(
            self.network,
            batches,
            learning_rate=learning_rate,
            seed=seed,
            device=device,
            parameter_groups=parameter_groups,
        )

    def save_model(self, model_directory: Path) -> dict[str, Any]:
        """Write the model's files to `model_directory`, and return the entries for its manifest."""
        save_network(self.network.cpu().eval(), self.encoder, model_directory)
        # A knowledge graph has no labels for the span network, so the base's network is copied unchanged.
        if (self._span_network_directory / MODEL_MANIFEST).is_file():
            shutil.copytree(
                self._span_network_directory, model_directory / SPANS_SUBDIRECTORY, copy_function=shutil.copyfile
            )
        return {key: self.manifest[key] for key in _INHERITED_MANIFEST_KEYS if key in self.manifest}

    def _encode_examples(self, examples: Sequence[Example]) -> list[Target]:
        window = self.network.window
        targets = [target for example in examples if (target := encode_example(example, self.encoder, window))]
        if not targets:
            raise SentwiseError(
                f"none of the {len(examples)} examples is valid: each requires a prefix and a tail of whole words"
            )
        if len(targets) < len(examples):
            logger.warning(
                "skipped %d sentences whose tail does not start at a word boundary in the last %d words",
                len(examples) - len(targets),
                window,
            )
        return targets

    @torch.no_grad()
    def _build_replay_targets(self) -> list[Target]:
        """Label the replay sentences with the base model's predictions.

        A knowledge graph yields no questions and no spans, so the model would forget both without replay.
        """
        self.network.eval()
        targets = []
        for sentence in _REPLAY_PATH.read_text("utf-8").splitlines():
            if target := encode_example(Example(sentence, 0, ()), self.encoder, self.network.window):
                scores = self.network(torch.from_numpy(target["words"])[None])[0].numpy()
                start_probabilities, end_indices, _ = compute_span_probabilities(scores)
                tail_probabilities = compute_tail_probabilities(scores, target["allowed"])
                targets.append(
                    target | {"tail": tail_probabilities, "starts": start_probabilities, "lasts": end_indices}
                )
        return targets


def _load_network(model_directory: Path, manifest: dict[str, Any]) -> WordNetwork:
    if "tokens" not in manifest:
        return import_recurrent(model_directory / ONNX_FILE_NAME)
    return load_transformer(
        model_directory,
        cls_token_id=manifest["tokens"]["first_token"],
        sep_token_id=manifest["tokens"]["last_token"],
        channel_count=CHANNEL_COUNT,
    )
