"""The norm of a model's gradients, in which an expert counts once however many copies it has."""

from collections.abc import Mapping, Sequence

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Replicate

from ballast_client.torch_experts._shards import Group, local, mesh_axes, slot_sharers
from ballast_client.torch_experts._weights import gradient_of


def squared_norm(
    parameters: Sequence[torch.Tensor], counted_slots: Mapping[int, list[bool]], expert_group: Group
) -> torch.Tensor:
    """`counted_slots` has an entry for the `id` of each expert weight. Other plain tensors are alike on all ranks."""
    device = local(parameters[0]).device
    sums: dict[tuple[Group, ...], torch.Tensor] = {}
    for parameter in parameters:
        counted = counted_slots.get(id(parameter))
        axes = mesh_axes(parameter, None if counted is None else expert_group)
        groups = tuple(group for group, dim in axes if dim is not None) + (() if counted is None else (expert_group,))
        # Also without a gradient, so that all ranks reduce over the same groups.
        sums.setdefault(groups, torch.zeros((), dtype=torch.promote_types(parameter.dtype, torch.float), device=device))
        if (gradient := gradient_of(parameter)) is None:
            continue
        values = local(_summed(gradient))
        precise = torch.promote_types(values.dtype, torch.float)
        if counted is None:
            norms = torch.linalg.vector_norm(values, dtype=precise)
        else:
            first = sum(group.rank() * len(values) for group in slot_sharers(parameter, expert_group))
            norms = torch.linalg.vector_norm(values.reshape(len(values), -1), dim=1, dtype=precise)
            norms = norms[[slot for slot in range(len(values)) if counted[first + slot]]]
        sums[groups] += norms.square().sum()
    for groups, total in sums.items():
        for group in groups:
            dist.all_reduce(total, group=group)
    return sum(sums.values())


def _summed(gradient: torch.Tensor) -> torch.Tensor:
    """Tensor parallelism may leave each rank with one term of a gradient."""
    if isinstance(gradient, DTensor) and any(each.is_partial() for each in gradient.placements):
        return gradient.redistribute(placements=[Replicate() if p.is_partial() else p for p in gradient.placements])
    return gradient
