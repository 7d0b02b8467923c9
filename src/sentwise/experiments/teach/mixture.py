"""Mixes several streams of rows into packed batches with a fixed token budget."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sentwise.experiments.teach.row_groups import RowGroups
from sentwise.lm.training.packing import Pack, TokenRow

# The batches of this many tokens are built before training. A larger budget's totals are extrapolated from them.
MAX_PREBUILT_TOKENS = 500_000


class MixtureComponent(NamedTuple):
    """One source of training rows.

    Attributes:
        row_groups: An infinite stream of rows.
        token_fraction: The component's fraction of the token budget.
        loss_fraction: The component's fraction of the total loss weight.
        overhead_tokens: The number of tokens per row that do not count against the budget.
    """

    row_groups: RowGroups
    token_fraction: float
    loss_fraction: float
    overhead_tokens: float = 0

    def scale_fractions(self, factor: float) -> MixtureComponent:
        """Return the component with both of its fractions multiplied by `factor`."""
        return self._replace(token_fraction=factor * self.token_fraction, loss_fraction=factor * self.loss_fraction)


class PackedDataset:
    """The batches of one arm, in which the components are interleaved in proportion to their token fractions.

    Args:
        components: The sources of rows.
        token_budget: The total number of tokens. Above `MAX_PREBUILT_TOKENS`, the total is approximate.
        batch_tokens: The target number of tokens per batch.
        pack_tokens: The maximum length of a pack with several rows. With 0, each row is a separate pack.

    Attributes:
        batch_count: The number of batches.
        token_count: The number of tokens that the model processes, including the overhead.
        row_counts: The number of rows of each component.
        loss_weights: The weight of one predicted token, for each component.
    """

    def __init__(
        self, components: Sequence[MixtureComponent], *, token_budget: int, batch_tokens: int, pack_tokens: int
    ) -> None:
        is_streamed = token_budget > MAX_PREBUILT_TOKENS
        builder = _BatchBuilder(components, batch_tokens, pack_tokens)
        self._stream = builder.iter_batches(math.inf if is_streamed else token_budget)
        self._prebuilt_batches: list[list[Pack]] = []
        for batch in self._stream:
            self._prebuilt_batches.append(batch)
            if is_streamed and builder.spent_tokens >= MAX_PREBUILT_TOKENS:
                break
        prebuilt_count = len(self._prebuilt_batches)
        self._next_index = prebuilt_count
        scale = token_budget / builder.spent_tokens if is_streamed else 1
        self.batch_count = round(scale * prebuilt_count)
        self.token_count = round(scale * sum(pack.token_count for batch in self._prebuilt_batches for pack in batch))
        self.row_counts = [round(scale * row_count) for row_count in builder.row_counts]
        self.loss_weights = [
            component.loss_fraction * prebuilt_count / max(prediction_count, 1)
            for component, prediction_count in zip(components, builder.prediction_counts, strict=True)
        ]

    def get_batch(self, index: int) -> list[Pack]:
        """Return the packs of batch `index`. Streamed batches are not retained, so the indices must ascend.

        A repeated index, with which a distributed sampler fills its last step, returns a prebuilt batch.
        """
        if index < self._next_index:
            return self._prebuilt_batches[index % len(self._prebuilt_batches)]
        for _ in range(index - self._next_index):
            next(self._stream)
        self._next_index = index + 1
        return next(self._stream)


class _BatchBuilder:
    """Packs rows into batches, and counts the rows and predicted tokens of each component."""

    def __init__(self, components: Sequence[MixtureComponent], batch_tokens: int, pack_tokens: int) -> None:
        self._components = components
        self._batch_tokens = batch_tokens
        self._pack_tokens = pack_tokens
        self._token_counts = [0] * len(components)
        self.row_counts = [0] * len(components)
        self.prediction_counts = [0] * len(components)

    @property
    def spent_tokens(self) -> float:
        return sum(map(self._count_spent_tokens, range(len(self._components))))

    def iter_batches(self, token_budget: float) -> Iterator[list[Pack]]:
        batch: list[Pack] = []
        while self.spent_tokens < token_budget:
            source_index = min(
                range(len(self._components)),
                key=lambda index: self._count_spent_tokens(index) / self._components[index].token_fraction,
            )
            for row in next(self._components[source_index].row_groups):
                if self.spent_tokens >= token_budget:
                    break
                pack = self._find_pack(row, batch)
                if pack is None:
                    if sum(max(pack.token_count, self._pack_tokens) for pack in batch) >= self._batch_tokens:
                        yield batch
                        batch = []
                    pack = Pack()
                    batch.append(pack)
                self._token_counts[source_index] += pack.add_row(row._replace(source_index=source_index))
                self.row_counts[source_index] += 1
                self.prediction_counts[source_index] += len(row.token_ids) - row.prompt_length
        yield batch

    def _count_spent_tokens(self, source_index: int) -> float:
        overhead_tokens = self._components[source_index].overhead_tokens * self.row_counts[source_index]
        # The overhead is an estimate, so the lower bound guarantees progress.
        return max(self._token_counts[source_index] - overhead_tokens, self.prediction_counts[source_index])

    def _find_pack(self, row: TokenRow, batch: list[Pack]) -> Pack | None:
        """Return the pack of `batch` to which `row` adds the fewest tokens, or None if it fits in none."""
        candidates = [pack for pack in batch if pack.token_count + pack.count_new_tokens(row) <= self._pack_tokens]
        return min(candidates, key=lambda pack: pack.count_new_tokens(row), default=None)
