"""Conversion between a `RecurrentNetwork` and an int8 ONNX graph.

ONNX Runtime derives the int8 scale of activations from the range of each batch, which would make the scores of a
sentence depend on the other sentences. Every layer therefore has two extra saturated units, fixed at the minimum and
the maximum of the range.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from sentwise.learning.networks.recurrent import EMBEDDING_RANGE, RecurrentNetwork
from sentwise.neural.words import EMBEDDING_COLUMN_COUNT

type Array = NDArray[Any]
type NamedArrays = dict[str, Array]

# torch orders LSTM gates as input, forget, cell, output. ONNX orders them as input, output, forget, cell.
_ONNX_GATE_ORDER = [0, 3, 1, 2]
_TORCH_GATE_ORDER = [0, 2, 3, 1]
_ONNX_CELL_GATE = 3
_GATE_COUNT = 4
_DIRECTION_SUFFIXES = ("", "_reverse")
_DIRECTION_COUNT = len(_DIRECTION_SUFFIXES)
_SATURATED_UNIT_COUNT = 2
_SATURATING_BIAS = 30.0
# LSTM weights use 7 bits: without VNNI, x86 sums pairs of products in 16 bits, which 8-bit weights could overflow.
_MAX_LSTM_WEIGHT = 63
_MAX_EMBEDDING_WEIGHT = 127
_MIN_QUANTIZATION_RANGE = 1e-8
_LSTM_OPERATOR = "DynamicQuantizeLSTM"
_LSTM_DOMAIN = "com.microsoft"


def export_recurrent(network: RecurrentNetwork, path: Path) -> None:
    """Write `network` to `path` as an int8 ONNX graph with the input `words` and the output `scores`."""
    state = {name: value.detach().cpu().numpy() for name, value in network.state_dict().items()}
    layer_count = network.lstm.num_layers
    initializers = _build_embedding_initializers(state["table.weight"])
    initializers["merged"] = np.array([0, 0, -1])
    initializers["head"] = _pad_inputs(state["head.weight"], _DIRECTION_COUNT).T
    initializers["head_bias"] = state["head.bias"]
    for column in range(EMBEDDING_COLUMN_COUNT):
        initializers[f"slot{column}_index"] = np.array(column)
    nodes = _build_embedding_nodes()
    for layer in range(layer_count):
        initializers |= _build_layer_initializers(state, layer)
        nodes += _build_layer_nodes(layer, network.lstm.hidden_size, is_last=layer == layer_count - 1)
    nodes.append(helper.make_node("MatMul", [f"x{layer_count}", "head"], ["product"]))
    nodes.append(helper.make_node("Add", ["product", "head_bias"], ["scores"]))
    input_shape: list[str | int] = ["sentences", "length", EMBEDDING_COLUMN_COUNT]
    output_shape: list[str | int] = ["sentences", "length", network.head.out_features]
    graph = helper.make_graph(
        nodes,
        "pointer",
        [helper.make_tensor_value_info("words", TensorProto.INT32, input_shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, output_shape)],
        [numpy_helper.from_array(np.asarray(value, order="C"), name) for name, value in initializers.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_LSTM_DOMAIN, 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def import_recurrent(path: Path) -> RecurrentNetwork:
    """Dequantize the graph that `export_recurrent` wrote to `path` into a trainable network."""
    graph = onnx.load(path, load_external_data=False).graph
    initializers = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    layer_count = [node.op_type for node in graph.node].count(_LSTM_OPERATOR)
    table = initializers["table"][:, :-_SATURATED_UNIT_COUNT] * initializers["table_scale"]
    state = {
        "table.weight": table,
        "head.weight": _unpad_inputs(initializers["head"].T, _DIRECTION_COUNT),
        "head.bias": initializers["head_bias"],
    }
    for layer in range(layer_count):
        state |= _extract_layer_state(initializers, layer)
    network = RecurrentNetwork(
        vocabulary_size=len(table),
        embedding_size=table.shape[1],
        hidden_size=state["lstm.weight_hh_l0"].shape[1],
        layer_count=layer_count,
        channel_count=len(initializers["head_bias"]),
    )
    network.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    return network


def _quantize_weights(weights: Array, *, axis: int, max_value: int) -> tuple[Array, Array]:
    """Return symmetric int8 values up to `max_value`, and the scale of each vector along `axis`."""
    scale = np.maximum(np.abs(weights).max(axis, keepdims=True), _MIN_QUANTIZATION_RANGE) / max_value
    return (weights / scale).round().astype(np.int8), scale.astype(np.float32)


def _count_input_blocks(layer: int) -> int:
    """Return how many vectors are concatenated in the input of `layer`: the embedding, or one per direction."""
    return 1 if layer == 0 else _DIRECTION_COUNT


def _pad_inputs(weights: Array, block_count: int) -> Array:
    """Append zero weights for the saturated units to each of the `block_count` blocks of the last axis."""
    blocks = weights.reshape(*weights.shape[:-1], block_count, -1)
    padding = [(0, 0)] * (blocks.ndim - 1) + [(0, _SATURATED_UNIT_COUNT)]
    return np.pad(blocks, padding).reshape(*weights.shape[:-1], -1)


def _unpad_inputs(weights: Array, block_count: int) -> Array:
    """Invert `_pad_inputs`."""
    blocks = weights.reshape(*weights.shape[:-1], block_count, -1)
    return blocks[..., :-_SATURATED_UNIT_COUNT].reshape(*weights.shape[:-1], -1)


def _build_embedding_initializers(weights: Array) -> NamedArrays:
    masked_weights = weights.copy()
    masked_weights[0] = 0  # Row 0 is padding.
    table, scale = _quantize_weights(masked_weights, axis=1, max_value=_MAX_EMBEDDING_WEIGHT)
    saturated_units = np.zeros(table.shape[1] + _SATURATED_UNIT_COUNT, np.float32)
    saturated_units[-_SATURATED_UNIT_COUNT:] = [EMBEDDING_RANGE, -EMBEDDING_RANGE]
    return {
        "table": np.pad(table, [(0, 0), (0, _SATURATED_UNIT_COUNT)]),
        "table_scale": scale,
        "extra": saturated_units,
        "high": np.array(EMBEDDING_RANGE, np.float32),
        "low": np.array(-EMBEDDING_RANGE, np.float32),
    }


def _build_embedding_nodes() -> list[NodeProto]:
    """Return the nodes that sum and clamp each word's embeddings, from `words` to the time-major tensor `x0`."""
    nodes = [
        helper.make_node("Cast", ["table"], ["whole_numbers"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["whole_numbers", "table_scale"], ["vectors"]),
        helper.make_node("Transpose", ["words"], ["by_slot"], perm=[2, 1, 0]),
    ]
    column_names = [f"slot{column}" for column in range(EMBEDDING_COLUMN_COUNT)]
    for name in column_names:
        nodes.append(helper.make_node("Gather", ["by_slot", f"{name}_index"], [f"{name}_ids"]))
        nodes.append(helper.make_node("Gather", ["vectors", f"{name}_ids"], [name]))
    nodes.append(helper.make_node("Sum", [*column_names, "extra"], ["sum"]))
    nodes.append(helper.make_node("Clip", ["sum", "low", "high"], ["x0"]))
    return nodes


def _stack_gates(state: NamedArrays, name: str, layer: int) -> Array:
    """Return the parameter `name` as [direction, gate, unit, input], in ONNX gate order with the saturated units."""
    stacked = np.stack([state[f"lstm.{name}_l{layer}{suffix}"] for suffix in _DIRECTION_SUFFIXES])
    gates = stacked.reshape(_DIRECTION_COUNT, _GATE_COUNT, stacked.shape[1] // _GATE_COUNT, -1)[:, _ONNX_GATE_ORDER]
    return np.pad(gates, [(0, 0), (0, 0), (0, _SATURATED_UNIT_COUNT), (0, 0)])


def _build_layer_initializers(state: NamedArrays, layer: int) -> NamedArrays:
    bias = _stack_gates(state, "bias_ih", layer) + _stack_gates(state, "bias_hh", layer)
    bias[:, :, -_SATURATED_UNIT_COUNT:] = _SATURATING_BIAS
    bias[:, _ONNX_CELL_GATE, -1] = -_SATURATING_BIAS
    bias = bias.reshape(_DIRECTION_COUNT, -1)
    initializers = {f"bias{layer}": np.concatenate([bias, np.zeros_like(bias)], 1)}
    weights_by_name = {
        "input": _pad_inputs(_stack_gates(state, "weight_ih", layer), _count_input_blocks(layer)),
        "hidden": _pad_inputs(_stack_gates(state, "weight_hh", layer), block_count=1),
    }
    for name, weights in weights_by_name.items():
        matrices = weights.reshape(_DIRECTION_COUNT, -1, weights.shape[-1]).swapaxes(1, 2)
        values, scale = _quantize_weights(matrices, axis=1, max_value=_MAX_LSTM_WEIGHT)
        initializers[f"{name}{layer}"] = values
        initializers[f"{name}_scale{layer}"] = scale[:, 0]
    initializers[f"zero{layer}"] = np.zeros(bias.shape, np.int8)
    return initializers


def _build_layer_nodes(layer: int, hidden_size: int, *, is_last: bool) -> list[NodeProto]:
    """Return the nodes of one LSTM layer. The output is batch-major if `is_last`, and time-major otherwise."""
    # The omitted inputs are the sequence lengths, the two initial states and the peephole weights.
    inputs = [f"x{layer}", f"input{layer}", f"hidden{layer}", f"bias{layer}", "", "", "", ""]
    inputs += [f"input_scale{layer}", f"zero{layer}", f"hidden_scale{layer}", f"zero{layer}"]
    return [
        helper.make_node(
            _LSTM_OPERATOR,
            inputs,
            [f"y{layer}"],
            domain=_LSTM_DOMAIN,
            direction="bidirectional",
            hidden_size=hidden_size + _SATURATED_UNIT_COUNT,
        ),
        helper.make_node("Transpose", [f"y{layer}"], [f"t{layer}"], perm=[2, 0, 1, 3] if is_last else [0, 2, 1, 3]),
        helper.make_node("Reshape", [f"t{layer}", "merged"], [f"x{layer + 1}"]),
    ]


def _dequantize_weights(initializers: NamedArrays, name: str, layer: int) -> Array:
    return (initializers[f"{name}{layer}"] * initializers[f"{name}_scale{layer}"][:, None]).swapaxes(1, 2)


def _extract_layer_state(initializers: NamedArrays, layer: int) -> NamedArrays:
    """Return the torch state-dict entries of `layer`, without the saturated units."""
    input_bias, hidden_bias = np.split(initializers[f"bias{layer}"], 2, axis=1)
    parameters = {
        "weight_ih": _unpad_inputs(_dequantize_weights(initializers, "input", layer), _count_input_blocks(layer)),
        "weight_hh": _unpad_inputs(_dequantize_weights(initializers, "hidden", layer), block_count=1),
        "bias_ih": input_bias,
        "bias_hh": hidden_bias,
    }
    state = {}
    for name, directions in parameters.items():
        for suffix, values in zip(_DIRECTION_SUFFIXES, directions, strict=True):
            gates = values.reshape(_GATE_COUNT, -1, *values.shape[1:])[_TORCH_GATE_ORDER, :-_SATURATED_UNIT_COUNT]
            state[f"lstm.{name}_l{layer}{suffix}"] = gates.reshape(-1, *values.shape[1:])
    return state
