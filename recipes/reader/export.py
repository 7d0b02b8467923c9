"""Export of the reader as an int8 ONNX graph, built directly from ONNX Runtime's fused transformer operators."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from sentwise.facts.reader import LABELS, MAX_TOKENS

_CONTRIB_DOMAIN = "com.microsoft"


class _GraphBuilder:
    """Collects the nodes and initializers of a graph, and names their outputs."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def add_constant(self, value: Tensor | np.ndarray) -> str:
        name = f"constant_{len(self.initializers)}"
        array = value.detach().numpy() if isinstance(value, Tensor) else value
        self.initializers.append(numpy_helper.from_array(np.asarray(array, order="C"), name))
        return name

    def add_node(
        self, operator: str, *inputs: str | Tensor | np.ndarray, output: str = "", **attributes: object
    ) -> str:
        name = f"{operator}_{len(self.nodes)}"
        input_names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, input_names, [output or name], name, **attributes))
        return output or name

    def add_head(self, hidden: str, layer: nn.Linear, output: str = "") -> str:
        """Add a float32 linear layer. The quantizer leaves Einsum alone."""
        product = self.add_node("Einsum", hidden, layer.weight, equation="...i,oi->...o")
        return self.add_node("Add", product, layer.bias, output=output)

    def add_embedding(self, ids: str, table: Tensor) -> str:
        """Add a lookup in an int8 table with one scale for each row."""
        scales = table.detach().abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
        rows = self.add_node("Gather", (table / scales).round().to(torch.int8), ids)
        return self.add_node(
            "Mul", self.add_node("Cast", rows, to=TensorProto.FLOAT), self.add_node("Gather", scales, ids)
        )

    def add_residual_block(self, hidden: str, residual: str, block: nn.Module) -> str:
        norm = block.LayerNorm
        product = self.add_node("MatMul", hidden, block.dense.weight.T)
        inputs = (product, residual, norm.weight, norm.bias, block.dense.bias)
        return self.add_node("SkipLayerNormalization", *inputs, epsilon=norm.eps, domain=_CONTRIB_DOMAIN)

    def add_encoder_layer(self, hidden: str, layer: nn.Module) -> str:
        attention = layer.attention.self
        projections = (attention.query, attention.key, attention.value)
        attended = self.add_node(
            "Attention",
            hidden,
            torch.cat([projection.weight for projection in projections]).T,
            torch.cat([projection.bias for projection in projections]),
            num_heads=attention.num_attention_heads,
            domain=_CONTRIB_DOMAIN,
        )
        hidden = self.add_residual_block(attended, hidden, layer.attention.output)
        product = self.add_node("MatMul", hidden, layer.intermediate.dense.weight.T)
        activated = self.add_node("BiasGelu", product, layer.intermediate.dense.bias, domain=_CONTRIB_DOMAIN)
        return self.add_residual_block(activated, hidden, layer.output)


def _build_float_model(encoder: nn.Module, span_head: nn.Linear, label_head: nn.Linear | None) -> onnx.ModelProto:
    builder = _GraphBuilder()
    embeddings = encoder.embeddings
    token_count = builder.add_node("Shape", "input_ids", start=1)
    summed = builder.add_node(
        "Sum",
        builder.add_embedding("input_ids", embeddings.word_embeddings.weight),
        builder.add_node("Gather", embeddings.token_type_embeddings.weight, "token_type_ids"),
        builder.add_node("Slice", embeddings.position_embeddings.weight[:MAX_TOKENS], np.array([0]), token_count),
    )
    norm = embeddings.LayerNorm
    hidden = builder.add_node("LayerNormalization", summed, norm.weight, norm.bias, epsilon=norm.eps)
    for layer in encoder.encoder.layer:
        hidden = builder.add_encoder_layer(hidden, layer)
    outputs = []
    if label_head:
        first_token = builder.add_node("Gather", hidden, np.array(0), axis=1)
        pooled = builder.add_node("Tanh", builder.add_head(first_token, encoder.pooler.dense))
        builder.add_head(pooled, label_head, "label_logits")
        outputs.append(helper.make_tensor_value_info("label_logits", TensorProto.FLOAT, [1, len(LABELS)]))
    builder.add_head(hidden, span_head, "span_logits")
    outputs.append(helper.make_tensor_value_info("span_logits", TensorProto.FLOAT, [1, "tokens", 2]))
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    graph = helper.make_graph(builder.nodes, "reader", inputs, outputs, builder.initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def export_encoder(encoder: nn.Module, span_head: nn.Linear, label_head: nn.Linear | None, path: Path) -> None:
    """Write a BERT-style `encoder` and its heads to `path`.

    Weights have seven bits, since x86 without VNNI can overflow with eight.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        float_path = Path(temporary_directory, "float.onnx")
        onnx.save(_build_float_model(encoder, span_head, label_head), float_path)
        quantize_dynamic(
            float_path,
            path,
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
