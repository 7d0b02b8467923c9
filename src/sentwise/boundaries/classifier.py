"""The boundary classifier's weights and their storage: a lexicon, and one table row for each value of each feature."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from sentwise.boundaries.features import get_feature_layout
from sentwise.boundaries.kernel import CONTEXT_WORD_COUNT, HIDDEN_UNITS, Kernel
from sentwise.boundaries.prefilter import Prefilter, load_prefilter
from sentwise.errors import SentwiseError
from sentwise.io.storage.manifests import MODEL_MANIFEST, read_manifest, write_manifest

BUNDLED_SEGMENTER_DIRECTORY = Path(__file__).parent.parent / "models" / "segmenter"
WEIGHTS_FILENAME = "weights.npz"
# Fixed-point scales: the integers that represent 1.0.
TABLE_SCALE = 128
OUTPUT_SCALE = 32
EDITION = 2

# `row` is the index of the word's embedding, or 0 if it has none. `hint` holds flags. The others are features.
LEXICON_ENTRY_DTYPE = np.dtype(
    [("key", "u8"), ("row", "u2"), ("group", "u1"), ("hint", "u1"), ("language", "u1"), ("usage", "u1")], align=True
)

# Format 1 indexed its lexicon by the high bits of a key, and looked up only the first entries of each bucket.
_FORMAT_1_BUCKET_BITS = 18
_FORMAT_1_BUCKET_SIZE = 2

type FeatureLayout = dict[str, int | list[int]]


def get_feature_sizes(layout: FeatureLayout) -> list[int]:
    """Return the row count of each feature in `layout`. A feature that covers several words has one count per word."""
    return [size for sizes in layout.values() for size in (sizes if isinstance(sizes, list) else [sizes])]


FEATURE_LAYOUT: FeatureLayout = get_feature_layout()
# Word embeddings are the last rows of the table, so that training can append words.
*FEATURE_OFFSETS, FIRST_WORD_ROW = accumulate(get_feature_sizes(FEATURE_LAYOUT), initial=0)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Quantized weights in the current feature layout.

    Attributes:
        lexicon: One record of `LEXICON_ENTRY_DTYPE` per known word.
        table: The hidden-layer weights, of shape [row, hidden unit] and scale `TABLE_SCALE`.
        output: The weight of each hidden unit in the logit, of scale `OUTPUT_SCALE`.
        edition: The version of the candidate rules and the word hash that the weights were trained with.
        prefilter: A smaller network that decides the obvious candidates first, or None. `save` does not write it.
    """

    lexicon: NDArray[np.void]
    table: NDArray[np.int16]
    output: NDArray[np.int32]
    edition: int = EDITION
    prefilter: Prefilter | None = None

    @cached_property
    def kernel(self) -> Kernel:
        """The compiled kernel with these weights."""
        kernel = Kernel(
            np.ascontiguousarray(self.lexicon).data,
            np.ascontiguousarray(self.table).data,
            self.output.tolist(),
            FEATURE_OFFSETS,
            FIRST_WORD_ROW,
            self.edition,
        )
        if prefilter := self.prefilter:
            kernel.set_prefilter(
                prefilter.table.tobytes(), prefilter.output.tolist(), prefilter.feature_indices, prefilter.threshold
            )
        return kernel

    def save(self, model_directory: Path, **metadata: Any) -> None:
        """Write the weights and their manifest.

        Args:
            model_directory: An existing directory to write to.
            **metadata: Additional JSON-serializable manifest fields.
        """
        np.savez_compressed(
            model_directory / WEIGHTS_FILENAME, lexicon=self.lexicon, table=self.table, output=self.output
        )
        write_manifest(
            model_directory / MODEL_MANIFEST,
            "segmenter",
            edition=self.edition,
            layout=FEATURE_LAYOUT,
            rows=len(self.table),
            **metadata,
        )


def load_classifier(model_directory: Path) -> Classifier:
    """Load and validate the classifier in `model_directory`. Features that it predates get zero weights."""
    manifest = read_manifest(model_directory / MODEL_MANIFEST, "segmenter")
    try:
        with np.load(model_directory / WEIGHTS_FILENAME, allow_pickle=False) as arrays:
            entries = arrays["lexicon"]
            table = arrays["table"]
            output = arrays["output"]
        feature_row_count = _count_feature_rows(manifest["layout"])
        edition = manifest["edition"]
        if edition not in range(1, EDITION + 1):
            raise ValueError(f"edition must be between 1 and {EDITION}, got {edition}: upgrade sentwise")
        lexicon = _convert_lexicon(entries if edition > 1 else _drop_unreachable_format_1_entries(entries))
        row_count = feature_row_count + CONTEXT_WORD_COUNT * (int(entries["row"].max(initial=0)) + 1)
        _validate_shapes(table, output, manifest.get("rows", row_count), row_count)
        table = table.astype(np.int16, casting="equiv", copy=False)
        if missing_rows := [feature_row_count] * (FIRST_WORD_ROW - feature_row_count):
            table = np.insert(table, missing_rows, 0, axis=0)
        prefilter = load_prefilter(model_directory, table[:FIRST_WORD_ROW], len(FEATURE_OFFSETS))
        return Classifier(lexicon, table, output.astype(np.int32, casting="equiv"), edition, prefilter)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, BadZipFile) as error:
        raise SentwiseError(f"cannot load the segmenter in {model_directory}: {error}") from error


def _validate_shapes(
    table: NDArray[np.int16], output: NDArray[np.int32], manifest_rows: int, expected_rows: int
) -> None:
    expected_shape = (expected_rows, HIDDEN_UNITS)
    if table.shape != expected_shape:
        raise ValueError(f"table has shape {table.shape}, but the layout and the lexicon require {expected_shape}")
    if manifest_rows != expected_rows:
        raise ValueError(f"the manifest has rows={manifest_rows}, but table has {expected_rows} rows")
    if output.shape != (HIDDEN_UNITS,):
        raise ValueError(f"output has shape {output.shape}, expected {(HIDDEN_UNITS,)}")


def _count_feature_rows(stored_layout: FeatureLayout) -> int:
    """Return the number of feature rows in `stored_layout`, which must be a prefix of `FEATURE_LAYOUT`."""
    if list(stored_layout.items()) != list(FEATURE_LAYOUT.items())[: len(stored_layout)]:
        raise ValueError(
            "the manifest's layout does not match this release's feature layout: retrain the model or upgrade sentwise"
        )
    return sum(get_feature_sizes(stored_layout))


def _convert_lexicon(entries: NDArray[np.void]) -> NDArray[np.void]:
    """Copy `entries` to `LEXICON_ENTRY_DTYPE`, and validate the fields that index the weight table."""
    lexicon = np.zeros(len(entries), LEXICON_ENTRY_DTYPE)
    for field in entries.dtype.names or ():
        lexicon[field] = entries[field]
    for field in ("group", "language", "usage"):
        max_value = lexicon[field].max(initial=0)
        cardinality = np.min(FEATURE_LAYOUT[field + "s"])
        if max_value >= cardinality:
            raise ValueError(f"lexicon field {field!r} must be less than {cardinality}, got {max_value}")
    return lexicon


def _drop_unreachable_format_1_entries(entries: NDArray[np.void]) -> NDArray[np.void]:
    """Return the `entries` that format 1's lookup could find. Its weights were trained without the others."""
    buckets = entries["key"] >> np.uint64(64 - _FORMAT_1_BUCKET_BITS)
    order = buckets.argsort(kind="stable")
    rank_in_bucket = np.arange(len(order)) - buckets[order].searchsorted(buckets[order])
    return entries[order[rank_in_bucket < _FORMAT_1_BUCKET_SIZE]]


@cache
def load_bundled_classifier() -> Classifier:
    """Return the bundled classifier, which is loaded once per process."""
    return load_classifier(BUNDLED_SEGMENTER_DIRECTORY)
