"""The norm of a model's gradients, whose experts and other weights are spread over ranks in different ways."""

from collections.abc import Sequence, Set

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Replicate

from ballast_client.torch_experts._shards import Group, local, mesh_axes
from ballast_client.torch_experts._weights import gradient_of


def squared_norm(parameters: Sequence[torch.Tensor], experts: Set[int], expert_group: Group) -> torch.Tensor:
    """`experts` has the `id` of each expert weight. Other plain tensors are taken to be alike on all ranks."""
    device = local(parameters[0]).device
    sums: dict[tuple[Group, ...], torch.Tensor] = {}
    for parameter in parameters:
        own_groups = (expert_group,) if id(parameter) in experts else ()
        groups = own_groups + tuple(group for group, dim in mesh_axes(parameter, *own_groups) if dim is not None)
        precise = torch.promote_types(parameter.dtype, torch.float)
        # Also without a gradient, so that all ranks reduce over the same groups.
        total = sums.setdefault(groups, torch.zeros((), dtype=precise, device=device))
        if (gradient := gradient_of(parameter)) is not None:
            total += torch.linalg.vector_norm(local(_summed(gradient)), dtype=precise).square()
    for groups, total in sums.items():
        for group in groups:
            dist.all_reduce(total, group=group)
    return sum(sums.values())


def _summed(gradient: torch.Tensor) -> torch.Tensor:
    """Tensor parallelism may leave each rank with one term of a gradient."""
    if isinstance(gradient, DTensor) and any(each.is_partial() for each in gradient.placements):
        return gradient.redistribute(placements=[Replicate() if p.is_partial() else p for p in gradient.placements])
    return gradient
