"""ONNX graph conversion for CUDA. ONNX Runtime implements the int8 LSTM only on the CPU, so it is dequantized."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper

# Input indices of `DynamicQuantizeLSTM`: (weights, scale) for the input matrix and for the recurrence matrix.
_QUANTIZED_INPUT_INDICES = ((1, 8), (2, 10))


def build_float_graph(path: Path) -> bytes:
    """Return the serialized ONNX model at `path`, with each int8 LSTM node replaced by a float LSTM node."""
    model = onnx.load(path, load_external_data=False)
    initializers = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type != "DynamicQuantizeLSTM":
            continue
        for weights_index, scale_index in _QUANTIZED_INPUT_INDICES:
            weights = initializers[node.input[weights_index]]
            scale = initializers[node.input[scale_index]]
            dequantized = numpy_helper.to_array(weights) * numpy_helper.to_array(scale)[:, None]
            weights.CopyFrom(numpy_helper.from_array(dequantized.swapaxes(1, 2).copy(), weights.name))
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        node.CopyFrom(helper.make_node("LSTM", node.input[:4], node.output, **attributes))
    return model.SerializeToString()
