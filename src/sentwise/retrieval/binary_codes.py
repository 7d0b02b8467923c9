"""Exact nearest-neighbour search by Hamming distance, over the signs of embeddings."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sentwise.retrieval.embeddings import Vectors

_WORD_BITS = 64
# The distances of this many codes fit in the CPU's cache.
_BLOCK_SIZE = 1 << 15


def quantize_vectors(vectors: Vectors) -> NDArray[np.uint64]:
    """Return the code of each row of `vectors`: one bit for the sign of each dimension, padded to 64-bit words."""
    count, dimension = vectors.shape
    signs = np.zeros((count, math.ceil(dimension / _WORD_BITS) * _WORD_BITS), bool)
    signs[:, :dimension] = vectors > 0
    return np.packbits(signs, axis=1).view(np.uint64)


class BinaryCodeIndex:
    """The codes of all statements, in memory.

    Args:
        blocks: For each document, the id of its first statement, its statement count and the bytes of its codes.
    """

    def __init__(self, blocks: Iterable[tuple[int, int, bytes]]) -> None:
        content = bytearray()
        id_offsets = []
        statement_counts = []
        total_count = 0
        for first_id, statement_count, codes in blocks:
            content += codes
            id_offsets.append(first_id - total_count)
            statement_counts.append(statement_count)
            total_count += statement_count
        self._statement_ids = np.repeat(id_offsets, statement_counts) + np.arange(total_count)
        codes_by_statement = np.frombuffer(content, np.uint64).reshape(total_count, -1 if total_count else 0)
        # Each block has shape [word, statement], so that every operation runs over contiguous memory.
        self._blocks = [
            np.ascontiguousarray(codes_by_statement[start : start + _BLOCK_SIZE].T)
            for start in range(0, total_count, _BLOCK_SIZE)
        ]

    def find_nearest(self, query_vector: Vectors, count: int) -> list[int]:
        """Return the ids of the `count` statements whose codes are nearest to that of `query_vector`."""
        if not self._blocks:
            return []
        query_code = quantize_vectors(query_vector[None])[0]
        distances = np.concatenate([_compute_distances(block, query_code) for block in self._blocks])
        count = min(count, len(distances))
        # The nearest codes of a sample bound the distances of the nearest of all, so only a few are sorted.
        sample = distances[:: len(self._blocks)] if count * len(self._blocks) <= len(distances) else distances
        max_distance = np.partition(sample, count - 1)[count - 1]
        indices = np.flatnonzero(distances <= max_distance)
        nearest_indices = indices[np.argsort(distances[indices], kind="stable")[:count]]
        return self._statement_ids[nearest_indices].tolist()


def _compute_distances(block: NDArray[np.uint64], query_code: NDArray[np.uint64]) -> NDArray[np.uint16]:
    distances = np.zeros(block.shape[1], np.uint16)
    for words, query_word in zip(block, query_code, strict=True):
        distances += np.bitwise_count(words ^ query_word)
    return distances
