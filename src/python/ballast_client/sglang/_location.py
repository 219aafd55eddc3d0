"""Turns a plan into the maps by which one SGLang rank sends its tokens."""

from typing import Any

import numpy
import torch
from sglang.srt.eplb.expert_location import ExpertLocationMetadata

from ballast_client._plugin.cycle import EMPTY, Array
from ballast_client._plugin.verdict import Plan


def expert_location(current: Any, plan: Plan, rank: int) -> Any:
    """Not `init_by_mapping`, which would send tokens to dead ranks and share them out unevenly among the rest."""
    device = current.physical_to_logical_map.device
    # Under a table each of SGLang's rules has one copy to choose from. Its exchange of weights does not read this.
    if plan.table is not None:
        copies = plan.table[:, rank, :, None]
    else:
        copies = _slots_by_expert(plan.placement, current.num_logical_experts)
    return ExpertLocationMetadata._init_raw(
        ep_size=current.ep_size,
        # SGLang needs an expert in a dead rank's slots too, and its own planner puts expert 0 there.
        physical_to_logical_map=torch.tensor(plan.placement.clip(min=0), device=device),
        logical_to_all_physical_map=torch.tensor(copies, dtype=torch.int64, device=device),
        physical_capacity=current.logical_to_all_physical_map.shape[-1],
        moe_ep_rank=rank,
    )


def _slots_by_expert(placement: Array, experts: int) -> Array:
    """`[layer][expert][copy]`, padded with -1."""
    layers, slots = numpy.nonzero(placement != EMPTY)
    held = placement[layers, slots]
    order = numpy.lexsort((held, layers))
    pairs = (layers * experts + held)[order]
    copy = numpy.arange(len(pairs)) - numpy.searchsorted(pairs, pairs)
    table = numpy.full((len(placement) * experts, copy.max() + 1), EMPTY)
    table[pairs, copy] = slots[order]
    return table.reshape(len(placement), experts, -1)
