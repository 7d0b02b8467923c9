"""The prefilter's weights and their storage.

The prefilter is a small network, distilled from one classifier, that decides the obvious candidates at a fraction of
that classifier's cost. It is optional: without it, the classifier decides every candidate.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sentwise.boundaries.kernel import PREFILTER_FEATURE_COUNT, PREFILTER_HIDDEN_UNITS

# A model's fingerprint covers only top-level files, so runs and indexes stored without a prefilter stay valid.
PREFILTER_PATH = Path("prefilter", "weights.npz")


@dataclass(frozen=True, eq=False)
class Prefilter:
    """Quantized weights, with the same scales as the classifier's.

    Attributes:
        table: The hidden-layer weights, with one row for each of the classifier's feature rows.
        output: The weight of each hidden unit in the logit.
        feature_indices: The features that it reads, which `features.extract_core_features` must set.
        threshold: The magnitude above which a logit decides a candidate.
    """

    table: NDArray[np.int16]
    output: NDArray[np.int16]
    feature_indices: list[int]
    threshold: int

    def save(self, model_directory: Path, classifier_rows: NDArray[np.int16]) -> None:
        """Write the weights to `model_directory`, with a checksum of the feature rows of its classifier."""
        path = model_directory / PREFILTER_PATH
        path.parent.mkdir(exist_ok=True)
        np.savez_compressed(path, classifier_checksum=zlib.crc32(classifier_rows.tobytes()), **vars(self))


def load_prefilter(model_directory: Path, classifier_rows: NDArray[np.int16], feature_count: int) -> Prefilter | None:
    """Return the prefilter in `model_directory`, or None if there is none or it is for another classifier.

    Args:
        model_directory: A segmenter's model directory.
        classifier_rows: The feature rows of that directory's classifier.
        feature_count: The number of features of that classifier.
    """
    path = model_directory / PREFILTER_PATH
    if not path.exists():
        return None
    with np.load(path, allow_pickle=False) as arrays:
        if arrays["classifier_checksum"] != zlib.crc32(classifier_rows.tobytes()):
            return None
        prefilter = Prefilter(
            table=arrays["table"].astype(np.int16, casting="equiv"),
            output=arrays["output"].astype(np.int16, casting="equiv"),
            feature_indices=arrays["feature_indices"].tolist(),
            threshold=int(arrays["threshold"]),
        )
    shapes = (prefilter.table.shape, prefilter.output.shape, len(prefilter.feature_indices))
    expected_shapes = (
        (len(classifier_rows), PREFILTER_HIDDEN_UNITS),
        (PREFILTER_HIDDEN_UNITS,),
        PREFILTER_FEATURE_COUNT,
    )
    if shapes != expected_shapes:
        raise ValueError(
            f"the prefilter's table, output and feature_indices have sizes {shapes}, not {expected_shapes}"
        )
    if not set(prefilter.feature_indices) <= set(range(feature_count)):
        raise ValueError(f"feature_indices must be less than {feature_count}, got {prefilter.feature_indices}")
    if prefilter.threshold < 0:
        raise ValueError(f"the prefilter's threshold must not be negative, got {prefilter.threshold}")
    return prefilter
