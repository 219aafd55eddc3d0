"""Ballast's change of a layer, in the four fields that a worker reads."""

import itertools
from typing import Any

from ballast_client.mindie.pickles import Task, TaskType, permutation_tensor


def tasks(offer: dict[str, Any], held: list[list[int]], exchanged: bool) -> list[Task]:
    """One for each rank, even if its experts stay: no rank switches until all have something staged."""
    sources = slot_sources(held, offer["experts"]) if exchanged else list(range(sum(map(len, held))))
    transform = permutation_tensor(sources)
    result = []
    for rank, (experts, routes) in enumerate(zip(offer["experts"], offer["routes"], strict=True)):
        slot_of = {expert: slot for slot, expert in enumerate(experts)}
        data = {
            "device_indices": routes,
            "local_expert_indices": [slot_of.get(expert, -1) for expert in range(len(routes))],
            "local_expert_list": experts,
            "expert_trans_tensor": transform,
        }
        result.append(Task(TaskType.UPDATE_LAYOUT, rank, offer["layer"], data))
    return result


def slot_sources(before: list[list[int]], after: list[list[int]]) -> list[int]:
    """For each slot over all ranks, the slot that its expert comes from. A new copy takes one that is left over."""
    slots = [pair for old, new in zip(before, after, strict=True) for pair in itertools.zip_longest(old, new)]
    vacated = {slot: old for slot, (old, new) in enumerate(slots) if old != new}
    sources = list(range(len(slots)))
    new_copies = []
    for slot in list(vacated):
        source = next((source for source, old in vacated.items() if old == slots[slot][1]), None)
        if source is None:
            new_copies.append(slot)
        else:
            sources[slot] = source
            del vacated[source]
    for slot, source in zip(new_copies, vacated, strict=True):
        sources[slot] = source
    return sources
