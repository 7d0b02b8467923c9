"""Heat maps of attention by layer and by token."""

from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from sentwise.experiments.delimiters.attention.activations import TOKEN_TYPE_NAMES, FloatArray, TextActivations

# The range of the token heat map's logarithmic colour scale.
_MIN_ATTENTION = 1e-3
_MAX_ATTENTION = 0.3


def save_heatmaps(path: Path, model_name: str, mean_attention: FloatArray, example: TextActivations) -> None:
    """Write a figure with two heat maps.

    Args:
        path: The image file to write.
        model_name: The model's name or directory, for the title.
        mean_attention: The mean normalized attention, as [layer, token type].
        example: The text whose token-to-token attention is plotted.
    """
    figure = Figure((9, 11), layout="constrained")
    layer_axes, token_axes = figure.subplots(2, height_ratios=[1, 6])

    layer_count, type_count = mean_attention.shape
    extent = (0.5, layer_count + 0.5, type_count - 0.5, -0.5)  # Layers are numbered from 1.
    layer_image = layer_axes.imshow(mean_attention.T, aspect="auto", cmap="viridis", extent=extent)
    layer_axes.set_yticks(range(type_count), [name.replace("_", " ") for name in TOKEN_TYPE_NAMES])
    layer_axes.set_xlabel("layer")
    layer_axes.set_title(f"{Path(model_name).name}: attention received, where 1 is an even share", parse_math=False)
    figure.colorbar(layer_image)

    heatmap = np.maximum(example.heatmap, _MIN_ATTENTION)
    token_image = token_axes.imshow(heatmap, cmap="viridis", norm=LogNorm(_MIN_ATTENTION, _MAX_ATTENTION))
    figure.colorbar(token_image, shrink=0.5)
    token_axes.set_title("The first text: from each row's token to each column's, over all layers and heads")
    positions = range(len(example.heatmap_tokens))
    token_axes.set_xticks(positions, example.heatmap_tokens, rotation=90, fontsize=7, parse_math=False)
    token_axes.set_yticks(positions, example.heatmap_tokens, fontsize=7, parse_math=False)
    figure.savefig(path, dpi=110)
