"""Turns an engine's counters into a cycle's loads. The arithmetic runs on the device, and so holds nothing up."""

from typing import Any

import torch

from ballast_client._plugin.cycle import EMPTY, Array, Loads

_SAMPLED_STEPS = 64


def sample_of(steps: int) -> list[int]:
    """Which of so many steps to send, evenly spread."""
    taken = min(steps, _SAMPLED_STEPS)
    return [index * steps // taken for index in range(taken)]


def by_expert(by_slot: Any, placement: Any, experts: int) -> Any:
    """Adds up the copies of each expert: `[..][layer][slot]` becomes `[..][layer][expert]`."""
    # An empty slot counts towards one expert more, which is then cut off.
    owners = placement.long().masked_fill(placement == EMPTY, experts)
    sums = by_slot.new_zeros(*by_slot.shape[:-1], experts + 1)
    return sums.scatter_add_(-1, owners.expand_as(by_slot), by_slot)[..., :experts]


def loads_of(counts: Any, steps: Any, by_slot: Any, ranks: int, times_counted: int = 1) -> Loads:
    """`steps` and `by_slot` may be None. Ranks that route the same tokens all count them: `times_counted` in all."""
    # A kernel may route a rank's own tokens where the engine's settings suggest otherwise.
    if times_counted > 1 and (counts % times_counted).any():
        times_counted = 1

    def picks(tensor: Any) -> Array:
        return on_host(tensor // times_counted if times_counted > 1 else tensor)

    return Loads(
        picks(counts),
        None if steps is None else picks(steps),
        None if by_slot is None else picks(by_slot.reshape(len(by_slot), ranks, -1).sum(2)),
    )


def on_host(tensor: Any) -> Array:
    array: Array = tensor.to("cpu", copy=True, memory_format=torch.contiguous_format).numpy()
    return array
