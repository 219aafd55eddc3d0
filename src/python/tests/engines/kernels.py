"""What both engines get in place of compiled code, and the tests' hold on their exchange of weights."""

import functools
import time
from pathlib import Path

import torch
from torch.nn.functional import silu


def run_experts(tokens, gate_and_up, down, local_slots, weights):
    """This rank's part of a layer's output. A pick that belongs to another rank has the slot -1."""
    every_slot = torch.arange(len(down))
    shares = ((local_slots[..., None] == every_slot) * weights[..., None]).sum(1)
    gate, up = torch.einsum("th,swh->tsw", tokens, gate_and_up).chunk(2, 2)
    return torch.einsum("tsw,shw,ts->th", silu(gate) * up, down, shares.to(tokens.dtype))


def watched(exchange):
    """The engine's exchange of one layer's weights, as the test steers it through files in the working folder."""

    @functools.wraps(exchange)
    def call(*args, **kwargs):
        with Path("exchanges").open("a") as count:
            count.write(".")
        if Path("slow").exists():
            time.sleep(0.5)
        if not Path("broken").exists():
            exchange(*args, **kwargs)

    return call
