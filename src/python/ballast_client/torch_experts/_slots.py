"""Copies, sums and compares the slots of one layer's tensors across the expert-parallel ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.distributed as dist

from ballast_client.experts import Layer
from ballast_client.torch_experts._shards import Group, all_slots

Row = list[int]
"""One layer's placement: the expert in each slot of the whole group, rank after rank."""


class Transfer(NamedTuple):
    """Both are places in a `Row`."""

    source: int
    target: int


def places_by_expert(row: Row) -> list[list[int]]:
    places: list[list[int]] = [[] for _ in range(max(row) + 1)]
    for place, expert in enumerate(row):
        places[expert].append(place)
    return places


def row_of(layer: Layer) -> Row:
    held = {place: expert for expert, places in enumerate(layer.expert_slots) for place in places}
    return [held[place] for place in sorted(held)]


def differ(one: torch.Tensor, other: torch.Tensor, precision: torch.dtype) -> bool:
    """By more than rounding: a kernel may round the same sum differently at another offset in a tensor."""
    rounding = max(torch.finfo(precision).eps, 1e-5) if precision.is_floating_point else 0.0
    return bool((one.float() - other.float()).norm() > rounding * one.float().norm())


class Slots:
    """All ranks of the group make the same calls. Each handles one tensor, so it needs room for only one more."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._rank: int = group.rank()
        self._ranks: int = group.size()

    def layer(self, index: int, row: Row) -> Layer:
        size = len(row) // self._ranks
        return Layer(index, row[self._rank * size : (self._rank + 1) * size], [], places_by_expert(row))

    def transfers(self, before: Row, after: Row) -> list[Transfer]:
        """Each changed slot is filled from the nearest rank, which is the likeliest to share its node."""
        size, places = len(before) // self._ranks, places_by_expert(before)
        return [
            Transfer(min((abs(source // size - target // size), source) for source in places[expert])[1], target)
            for target, expert in enumerate(after)
            if before[target] != expert
        ]

    def copy(self, tensor: torch.Tensor, row: Row, transfers: Sequence[Transfer]) -> None:
        size = len(row) // self._ranks
        if any(place // size == self._rank for transfer in transfers for place in transfer):
            with all_slots(tensor, self._group) as slots:
                for slot, value in self._fetch(slots, transfers).items():
                    slots[slot] = value

    def differing_expert(self, tensor: torch.Tensor, row: Row, precision: torch.dtype) -> int | None:
        """An expert of this rank that is not as its first copy is."""
        transfers = [Transfer(places[0], place) for places in places_by_expert(row) for place in places[1:]]
        with all_slots(tensor, self._group) as slots:
            for slot, first in self._fetch(slots, transfers).items():
                if differ(first, slots[slot], precision):
                    return row[self._rank * len(slots) + slot]
        return None

    def sum_copies(self, gradient: torch.Tensor, layer: Layer, dtype: torch.dtype, *, to_all: bool) -> None:
        """Each expert's first copy gets the sum, taken in `dtype`. The others get the very same, or else zeros."""
        copied = sorted({expert for expert in layer.slots if len(layer.expert_slots[expert]) > 1})
        if not copied:
            return
        size = len(layer.slots)
        with all_slots(gradient, self._group) as slots:
            terms: dict[int, list[torch.Tensor]] = {}
            sends, receives = [], []
            for expert in copied:
                places = layer.expert_slots[expert]
                own = slots[[place % size for place in places if place // size == self._rank]].sum(0, dtype=dtype)
                own = own.contiguous()
                holders = sorted({place // size for place in places})
                takers = holders if to_all else holders[:1]
                sends += [(own, rank) for rank in takers if rank != self._rank]
                if self._rank in takers:
                    terms[expert] = [own if rank == self._rank else torch.empty_like(own) for rank in holders]
                    receives += [each for each in zip(terms[expert], holders, strict=True) if each[1] != self._rank]
            self._exchange(sends, receives)
            for slot, expert in enumerate(layer.slots):
                if expert in copied:
                    takes = to_all or layer.expert_slots[expert][0] == self._rank * size + slot
                    # In rank order on every rank, so that all round alike.
                    slots[slot] = sum(terms[expert]) if takes else 0

    def clear_later_copies(self, gradient: torch.Tensor, layer: Layer) -> None:
        offset = self._rank * len(layer.slots)
        later = [slot for slot, expert in enumerate(layer.slots) if layer.expert_slots[expert][0] != offset + slot]
        if later:
            with all_slots(gradient, self._group) as slots:
                slots[later] = 0

    def _fetch(self, slots: torch.Tensor, transfers: Sequence[Transfer]) -> dict[int, torch.Tensor]:
        """What the transfers bring to this rank, by slot."""
        fetched, sends, receives = {}, [], []
        for transfer in transfers:
            (source_rank, source), (target_rank, target) = (divmod(place, len(slots)) for place in transfer)
            if target_rank == self._rank == source_rank:
                fetched[target] = slots[source].clone()
            elif target_rank == self._rank:
                fetched[target] = slots.new_empty(slots.shape[1:])
                receives.append((fetched[target], source_rank))
            elif source_rank == self._rank:
                sends.append((slots[source].contiguous(), target_rank))
        self._exchange(sends, receives)
        return fetched

    def _exchange(
        self, sends: Sequence[tuple[torch.Tensor, int]], receives: Sequence[tuple[torch.Tensor, int]]
    ) -> None:
        """Each is a tensor and a rank. Between two ranks, messages pair up in order."""
        operations = [
            dist.P2POp(operation, tensor, dist.get_global_rank(self._group, rank), self._group)
            for operation, messages in ((dist.isend, sends), (dist.irecv, receives))
            for tensor, rank in messages
        ]
        for message in dist.batch_isend_irecv(operations) if operations else ():
            message.wait()
