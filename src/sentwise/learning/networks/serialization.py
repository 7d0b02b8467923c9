"""Saving a network and its tokenizer to a model directory, and loading them for further training."""

from pathlib import Path

from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel

from sentwise.learning.networks.base import WordNetwork
from sentwise.learning.networks.recurrent import RecurrentNetwork
from sentwise.learning.networks.recurrent_onnx import export_recurrent
from sentwise.learning.networks.transformer import TransformerNetwork
from sentwise.learning.networks.transformer_onnx import export_transformer
from sentwise.neural.runtime import ONNX_FILE_NAME
from sentwise.neural.words import WordEncoder

_TOKENIZER_FILE_NAME = "tokenizer.json"
_WEIGHTS_FILE_NAME = "weights.safetensors"


def save_network(network: WordNetwork, encoder: WordEncoder, model_directory: Path) -> None:
    """Write the int8 ONNX graph of `network` and the tokenizer of `encoder` to `model_directory`.

    A transformer's config and float weights are saved too, so that it can be fine-tuned again.
    """
    encoder.tokenizer.save(str(model_directory / _TOKENIZER_FILE_NAME), pretty=False)
    if isinstance(network, RecurrentNetwork):
        export_recurrent(network, model_directory / ONNX_FILE_NAME)
    elif isinstance(network, TransformerNetwork):
        export_transformer(network, model_directory / ONNX_FILE_NAME)
        network.encoder.config.save_pretrained(model_directory)
        save_model(network, str(model_directory / _WEIGHTS_FILE_NAME))


def load_word_encoder(model_directory: Path) -> WordEncoder:
    """Return a word encoder with the tokenizer in `model_directory`."""
    return WordEncoder(Tokenizer.from_file(str(model_directory / _TOKENIZER_FILE_NAME)))


def load_transformer(
    model_directory: Path, *, cls_token_id: int, sep_token_id: int, channel_count: int
) -> TransformerNetwork:
    """Load the transformer that `save_network` wrote to `model_directory`. The keywords go to `TransformerNetwork`."""
    config = AutoConfig.from_pretrained(model_directory, trust_remote_code=False)
    network = TransformerNetwork(
        AutoModel.from_config(config, trust_remote_code=False),
        cls_token_id=cls_token_id,
        sep_token_id=sep_token_id,
        channel_count=channel_count,
    )
    load_model(network, model_directory / _WEIGHTS_FILE_NAME)
    return network
