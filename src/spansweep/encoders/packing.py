"""Batches that hold real tokens end to end, with no padding between sequences."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .sequences import NO_OUTPUT, Candidates, Sequences, counts_within

# Another attention group costs about as much as this many padding tokens.
_GROUP_COST = 96


class Shape(NamedTuple):
    """All that a forward pass's kernels depend on. Each group is (sequences, padded length)."""

    tokens: int
    picked: int
    groups: tuple[tuple[int, int], ...]
    # The rows and columns of the candidates' table.
    candidates: tuple[int, int] = (0, 0)
    levitated: bool = False


class Batch:
    """Index arrays, as views of one tensor so that they reach a device in one copy.

    Dense layers see `shape.tokens` rows: the real tokens, then filler up to a round count. Attention sees
    slots: each group's sequences padded to its longest, then one spare slot that takes all the filler.
    """

    def __init__(self, data: Tensor, shape: Shape) -> None:
        self.data, self.shape = data, shape
        slots = sum(count * length for count, length in shape.groups) + 1
        rows, columns = shape.candidates
        (
            self.ids,
            self.positions,
            self.slot_of_token,
            self.token_of_slot,
            self.slot_is_real,
            self.picked,  # the rows that the head reads
            self.outputs,  # the number of each row of logits in its `Sequences`; NO_OUTPUT for filler
            table,
            self.owners,
        ) = data.split(
            [shape.tokens] * 3
            + [slots] * 2
            + [shape.picked, rows or shape.picked, rows * columns, shape.tokens * shape.levitated]
        )
        # As in `Candidates.table`, with the tokens counted among the batch's picked ones.
        self.candidates = table.view(rows, columns)

    def by_group(self, slots: Tensor) -> list[Tensor]:
        """Split one row a slot into a (sequences, length, ...) tensor a group."""
        parts = slots.split([*(count * length for count, length in self.shape.groups), 1])
        return [part.unflatten(0, group) for part, group in zip(parts, self.shape.groups, strict=False)]

    @cached_property
    def masks(self) -> list[Tensor]:
        """For each group, which of its slots hold a token."""
        return self.by_group(self.slot_is_real.bool())

    @cached_property
    def visible(self) -> list[Tensor]:
        """For each group, which keys a query sees: (sequences, queries or 1, keys)."""
        real = [mask[:, None, :] for mask in self.masks]
        if not self.shape.levitated:
            return real
        return [
            keys & ((owners[:, None, :] == 0) | (owners[:, None, :] == owners[:, :, None]))
            for keys, owners in zip(real, self.by_group(self.owners[self.token_of_slot]), strict=True)
        ]

    @cached_property
    def distances(self) -> list[Tensor]:
        """For each group, a query's position less a key's: (sequences or 1, queries, keys)."""
        if self.shape.levitated:
            groups = self.by_group(self.positions[self.token_of_slot])
        else:
            groups = [torch.arange(length, device=self.data.device)[None] for _, length in self.shape.groups]
        return [positions[:, :, None] - positions[:, None, :] for positions in groups]

    def within(self, group: int, reach: int) -> Tensor:
        """That group's `visible` keys that are no further than `reach` from the query."""
        # A padding slot with no key in reach would give NaN, so it may look anywhere.
        return self.visible[group] & ((self.distances[group].abs() <= reach) | ~self.masks[group][:, :, None])


def pack(sequences: Sequences, members: np.ndarray, device: torch.device) -> Batch:
    """The batch of these sequences, laid out for the device and sent to it without waiting."""
    data, shape = lay_out(sequences, members, few_shapes=device.type == "cuda")
    tensor = torch.from_numpy(data)
    if device.type == "cuda":
        tensor = tensor.pin_memory().to(device, non_blocking=True)
    return Batch(tensor, shape)


def lay_out(sequences: Sequences, members: np.ndarray, *, few_shapes: bool) -> tuple[np.ndarray, Shape]:
    """A `Batch`'s arrays. `few_shapes` accepts more padding for fewer and larger kernels, as suits a GPU."""
    members = members[np.argsort(-sequences.lengths[members], kind="stable")]
    lengths = sequences.lengths[members]
    count = int(lengths.sum())
    positions = counts_within(lengths)
    source = np.repeat(sequences.bounds[members], lengths) + positions
    outputs = sequences.outputs[source]
    picked = np.flatnonzero(outputs != NO_OUTPUT)
    if few_shapes:
        tokens = _round_up(count, least_step=128, steps=4)
        shape = Shape(tokens, tokens, ((len(members), _round_up(int(lengths[0]), least_step=32, steps=2)),))
    else:
        # oneDNN builds and caches a kernel for each shape, so a CPU gains from round counts too.
        tokens, rows = (_round_up(n, least_step=16, steps=16) for n in (count, len(picked)))
        shape = Shape(tokens, rows, _length_groups(lengths.tolist()))
    widths = np.repeat([length for _, length in shape.groups], [n for n, _ in shape.groups])
    spare = int(widths.sum())
    slot_of_token = np.repeat(np.cumsum(widths) - widths, lengths) + positions
    token_of_slot, slot_is_real = np.zeros((2, spare + 1), np.int64)
    token_of_slot[slot_of_token] = np.arange(count)
    slot_is_real[slot_of_token] = 1
    ids, levitation = sequences.ids[source], sequences.levitation
    arrays = [
        _filled(ids, shape.tokens, ids[0]),
        _filled(levitation.positions[source] if levitation else positions, shape.tokens, 0),
        _filled(slot_of_token, shape.tokens, spare),
        token_of_slot,
        slot_is_real,
        _filled(picked, shape.picked, 0),
    ]
    if sequences.candidates:
        first_picked = np.searchsorted(picked, np.cumsum(lengths) - lengths)
        numbers, table = _batch_candidates(sequences.candidates, members, first_picked)
        rows = _round_up(len(numbers), least_step=64 if few_shapes else 1, steps=1 if few_shapes else 8)
        shape = shape._replace(candidates=(rows, table.shape[1]))
        arrays += [_filled(numbers, rows, NO_OUTPUT), _filled(table.ravel(), rows * table.shape[1], 0)]
    else:
        arrays.append(_filled(outputs[picked], shape.picked, NO_OUTPUT))
    if levitation:
        shape = shape._replace(levitated=True)
        arrays.append(_filled(levitation.owners[source], shape.tokens, 0))
    return np.concatenate(arrays), shape


def _batch_candidates(
    candidates: Candidates, members: np.ndarray, first_picked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    counts = candidates.bounds[members + 1] - candidates.bounds[members]
    numbers = np.repeat(candidates.bounds[members], counts) + counts_within(counts)
    table = candidates.table[numbers].astype(np.int64)
    table[:, :-1] += np.repeat(first_picked, counts)[:, None]
    return numbers, table


def _length_groups(descending: list[int]) -> tuple[tuple[int, int], ...]:
    groups = []
    first = 0
    for i, length in enumerate(descending):
        longest = descending[first]
        if length <= 0.75 * longest and (longest - length) * (len(descending) - i) > _GROUP_COST:
            groups.append((i - first, longest))
            first = i
    return (*groups, (len(descending) - first, descending[first]))


def _round_up(count: int, *, least_step: int, steps: int) -> int:
    """Round up to one of `steps` values between each power of two and the next."""
    step = max(least_step, (1 << count.bit_length()) // (2 * steps))
    return -(-count // step) * step


def _filled(values: np.ndarray, size: int, filler: int) -> np.ndarray:
    filled = np.full(size, filler, np.int64)
    filled[: len(values)] = values
    return filled
