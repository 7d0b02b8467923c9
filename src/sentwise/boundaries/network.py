"""The forward pass of the classifier and its prefilter: a sum of one weight row per feature, a ReLU and a dot product.

All arithmetic is on integers, so predictions are identical on every machine. Logits are multiplied by
`TABLE_SCALE * OUTPUT_SCALE`.
"""

import cython
from cython import Py_ssize_t
from cython.cimports.libc.stdint import int16_t
from cython.cimports.sentwise.boundaries import native
from cython.cimports.sentwise.boundaries.native import Candidate, Features, Model


@cython.cfunc
@cython.inline
@cython.nogil
def _sum_rows(
    table: cython.pointer[cython.const[int16_t]],
    rows: cython.pointer[cython.int],
    unit_count: Py_ssize_t,
    hidden: cython.pointer[int16_t],
) -> cython.void:
    """Write the sum of some rows of `table` to `hidden`. `rows` holds their indices, and then -1.

    With a row count in place of that sentinel, GCC merges iterations of the outer loop, and does not vectorize.
    """
    for unit in range(unit_count):
        hidden[unit] = 0
    while rows[0] >= 0:
        weights = table + rows[0] * unit_count
        for unit in range(unit_count):
            hidden[unit] += weights[unit]
        rows += 1


@cython.cfunc
@cython.nogil
def compute_logit(
    model: cython.pointer[cython.const[Model]], candidate: cython.pointer[cython.const[Candidate]]
) -> cython.int:
    """Return the classifier's logit of a boundary at `candidate`."""
    values = cython.cast(cython.pointer[cython.int], cython.address(candidate.features))
    offsets = cython.cast(cython.pointer[cython.int], cython.address(model.feature_offsets))
    feature_count: Py_ssize_t = cython.sizeof(Features) // cython.sizeof(cython.int)
    rows = cython.declare(native.RowIndices)
    for index in range(feature_count):
        rows[index] = offsets[index] + values[index]
    for index in range(native.CONTEXT_WORD_COUNT):
        word_row: cython.int = model.first_word_row + candidate.word_rows[index] * native.CONTEXT_WORD_COUNT
        rows[feature_count + index] = word_row + index
    rows[feature_count + native.CONTEXT_WORD_COUNT] = -1
    hidden = cython.declare(native.HiddenLayer)
    _sum_rows(model.table, rows, native.HIDDEN_UNITS, hidden)
    logit: cython.int = 0
    for unit in range(native.HIDDEN_UNITS):
        logit += max(hidden[unit], 0) * model.output[unit]
    return logit


@cython.cfunc
@cython.nogil
def compute_prefilter_logit(
    model: cython.pointer[cython.const[Model]], candidate: cython.pointer[cython.const[Candidate]]
) -> cython.int:
    """Return the prefilter's logit of a boundary at `candidate`, of which only the core features are read."""
    values = cython.cast(cython.pointer[cython.int], cython.address(candidate.features))
    offsets = cython.cast(cython.pointer[cython.int], cython.address(model.feature_offsets))
    rows = cython.declare(native.RowIndices)
    for index in range(native.PREFILTER_FEATURE_COUNT):
        feature_index: Py_ssize_t = model.prefilter.feature_indices[index]
        rows[index] = offsets[feature_index] + values[feature_index]
    rows[native.PREFILTER_FEATURE_COUNT] = -1
    hidden = cython.declare(native.HiddenLayer)
    _sum_rows(model.prefilter.table, rows, native.PREFILTER_HIDDEN_UNITS, hidden)
    logit: cython.int = 0
    for unit in range(native.PREFILTER_HIDDEN_UNITS):
        activation: int16_t = max(hidden[unit], 0)
        logit += activation * model.prefilter.output[unit]
    return logit
