"""Export of a `TransformerNetwork` to an int8 ONNX graph."""

import contextlib
import io
import logging
import warnings
from pathlib import Path

import torch

from sentwise.learning.networks.transformer import TransformerNetwork
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT


def export_transformer(network: TransformerNetwork, path: Path) -> None:
    """Write `network` to `path` as an int8 ONNX graph.

    Activations are quantized in blocks within a row, so the scores of a sentence do not depend on its batch.
    """
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

            dynamic_shapes = [{0: torch.export.Dim("sentences"), 1: torch.export.Dim("length", max=network.window)}]
            sample_input = torch.ones(2, 5, EMBEDDING_COLUMN_COUNT, dtype=torch.int32)
            program = torch.onnx.export(
                network, (sample_input,), input_names=["words"], dynamic_shapes=dynamic_shapes, verbose=False
            )
            model = program.model_proto  # type: ignore[union-attr]
            for node in model.graph.node:
                del node.metadata_props[:]  # The metadata holds stack traces with local paths.
            quantizer = MatMulNBitsQuantizer(model, bits=8, block_size=32, is_symmetric=True, accuracy_level=4)
            quantizer.process()
            quantizer.model.save_model_to_file(str(path))
    finally:
        logging.disable(logging.NOTSET)
