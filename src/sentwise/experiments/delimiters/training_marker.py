"""The marker of a fine-tuning run, which `finetune` applies to its chats and `compare` to the model's prompts."""

from pathlib import Path

from sentwise.errors import SentwiseError
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest
from sentwise.marking.marker import Marker

FINETUNED_MODEL_KIND = "fine-tuned model"


def build_training_marker(delimiter: str, placement: str, seed: int) -> Marker | None:
    """Return the marker for these fields of `FinetuneConfig`, or None if `placement` is "plain"."""
    return None if placement == "plain" else Marker(delimiter, placement=placement, seed=seed)


def load_training_marker(model: str) -> Marker | None:
    """Return the marker that `finetune` used for the directory `model`, or None if it trained without delimiters."""
    try:
        config = read_manifest(Path(model) / MODEL_MANIFEST, FINETUNED_MODEL_KIND)["settings"]
    except SentwiseError as error:
        raise SentwiseError(
            f"arm 'trained' requires an output directory of `finetune`, got '{model}': {error}"
        ) from None
    return build_training_marker(config["delimiter"], config["placement"], config["seed"])
