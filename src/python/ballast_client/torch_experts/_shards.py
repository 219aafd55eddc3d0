"""This rank's part of a tensor, which may be a DTensor that FSDP divides further."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed._composable_state import _module_state_mapping
from torch.distributed.fsdp import FSDPModule
from torch.distributed.tensor import DTensor

Group = Any
"""A process group."""


def local(tensor: torch.Tensor) -> torch.Tensor:
    """It shares its memory with `tensor`."""
    with torch.no_grad():
        return (tensor.to_local() if isinstance(tensor, DTensor) else tensor).detach()


def mesh_axes(tensor: torch.Tensor, without: Group | None = None) -> list[tuple[Group, int | None]]:
    """The groups over which a DTensor is spread, each with the dimension that it divides, if any."""
    if not isinstance(tensor, DTensor):
        return []
    left_out = None if without is None else dist.get_process_group_ranks(without)
    axes = [(tensor.device_mesh.get_group(n), getattr(each, "dim", None)) for n, each in enumerate(tensor.placements)]
    return [axis for axis in axes if axis[0].size() > 1 and dist.get_process_group_ranks(axis[0]) != left_out]


def slot_sharers(tensor: torch.Tensor, expert_group: Group) -> list[Group]:
    """The groups among which one expert-parallel rank's slots are divided, as FSDP does by default."""
    return [group for group, dim in mesh_axes(tensor, expert_group) if dim == 0]


def slot_count(tensor: torch.Tensor, expert_group: Group) -> int:
    count = len(local(tensor)) if tensor.dim() else 0
    for group in slot_sharers(tensor, expert_group):
        count *= group.size()
    return count


@contextlib.contextmanager
def all_slots(tensor: torch.Tensor, expert_group: Group) -> Iterator[torch.Tensor]:
    """A plain tensor with all the slots of this expert-parallel rank. What is written to it reaches `tensor`."""
    own, sharers = local(tensor), slot_sharers(tensor, expert_group)
    if not sharers:
        yield own
        return
    [group] = sharers
    whole = own.new_empty(len(own) * group.size(), *own.shape[1:])
    parts = list(whole.chunk(group.size()))
    dist.all_gather(parts, own.contiguous(), group=group)
    yield whole
    own.copy_(parts[group.rank()])


def drop_gathered_weights() -> None:
    """After an evaluation FSDP may still hold whole weights, and the next forward pass would use them as they are."""
    for module in list(_module_state_mapping):
        if isinstance(module, FSDPModule):
            module.reshard()
