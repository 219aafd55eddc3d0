"""The experts of a transformers model, spread over four processes that stand for two nodes of two ranks."""

import time
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.functional import linear, silu

RANKS = 4
NODES = 2
EMPTY = -1
# A rank's number is its node and its place there, one bit each.
_OTHER_NODE, _OTHER_RANK = 2, 1


@dataclass
class Meter:
    """One rank's measurements. The lists have an item for each step and layer."""

    picks: list[int] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    bytes_between_nodes: int = 0


class ShardedExperts:
    """One layer's experts on one rank. It keeps the weights of its own slots, and takes any others from its peers."""

    def __init__(self, whole: Any, row: list[int], meter: Meter) -> None:
        self.rank, self.size = dist.get_rank(), len(row) // RANKS
        self.row, self.meter = row, meter
        self.shapes = [whole.gate_up_proj.shape[1:], whole.down_proj.shape[1:]]
        self.weights = {
            expert: [whole.gate_up_proj[expert].clone(), whole.down_proj[expert].clone()]
            for expert in self._held(row, self.rank)
        }

    def rearrange(self, row: list[int]) -> int:
        """Returns how many experts this rank received."""
        arriving, transfers = {}, []
        for receiver in range(RANKS):
            for expert in sorted(self._held(row, receiver) - self._held(self.row, receiver)):
                holders = [rank for rank in range(RANKS) if expert in self._held(self.row, rank)]
                sender = min(holders, key=lambda rank: rank ^ receiver)
                if self.rank == sender:
                    transfers += [dist.isend(part, receiver) for part in self.weights[expert]]
                elif self.rank == receiver:
                    arriving[expert] = [torch.empty(shape) for shape in self.shapes]
                    transfers += [dist.irecv(part, sender) for part in arriving[expert]]
        for transfer in transfers:
            transfer.wait()
        self.weights = {expert: (self.weights | arriving)[expert] for expert in self._held(row, self.rank)}
        self.row = row
        return len(arriving)

    def __call__(self, hidden: torch.Tensor, experts: torch.Tensor, gates: torch.Tensor) -> torch.Tensor:
        first = self.rank * len(hidden)
        slots = [
            [options[index % len(options)] for options in map(self._nearest, picks)]
            for index, picks in enumerate(experts.tolist(), first)
        ]
        return self._forward(hidden, torch.tensor(slots, dtype=torch.int32), gates, _OTHER_NODE)

    def _held(self, row: list[int], rank: int) -> set[int]:
        return set(row[rank * self.size : (rank + 1) * self.size]) - {EMPTY}

    def _nearest(self, expert: int) -> list[int]:
        copies = [slot for slot, held in enumerate(self.row) if held == expert]
        own = [slot for slot in copies if slot // self.size == self.rank]
        near = [slot for slot in copies if not (slot // self.size ^ self.rank) & _OTHER_NODE]
        return own[:1] or (near[:1] if 0 < len(near) < len(copies) else copies)

    def _forward(self, hidden: torch.Tensor, slots: torch.Tensor, gates: torch.Tensor, bit: int) -> torch.Tensor:
        """As in DeepEP, a token crosses to the other node once, and is passed on from there."""
        if not bit:
            return self._compute(hidden, slots, gates)
        away = (slots != EMPTY) & ((slots // self.size ^ self.rank) & bit != 0)
        leaving = away.any(1)
        arriving = int(self._exchange(leaving.sum()[None], 1, bit))
        staying = hidden, slots.masked_fill(away, EMPTY), gates
        sent = hidden[leaving], slots.masked_fill(~away, EMPTY)[leaving], gates[leaving]
        hidden_here, slots_here, gates_here = (
            torch.cat([own, self._exchange(part, arriving, bit)]) for own, part in zip(staying, sent, strict=True)
        )
        result = self._forward(hidden_here, slots_here, gates_here, bit - _OTHER_RANK)
        output = result[: len(hidden)]
        output[leaving] += self._exchange(result[len(hidden) :], int(leaving.sum()), bit)
        return output

    def _exchange(self, rows: torch.Tensor, arriving: int, bit: int) -> torch.Tensor:
        received = rows.new_empty((arriving, *rows.shape[1:]))
        sending = dist.isend(rows.contiguous(), self.rank ^ bit)
        dist.recv(received, self.rank ^ bit)
        sending.wait()
        if bit == _OTHER_NODE:
            self.meter.bytes_between_nodes += rows.nbytes
        return received

    def _compute(self, hidden: torch.Tensor, slots: torch.Tensor, gates: torch.Tensor) -> torch.Tensor:
        began = time.thread_time()
        output = torch.zeros_like(hidden)
        for slot in slots[slots != EMPTY].unique().tolist():
            tokens, picks = torch.where(slots == slot)
            gate_up, down = self.weights[self.row[slot]]
            gate, up = linear(hidden[tokens], gate_up).chunk(2, dim=-1)
            output.index_add_(0, tokens, linear(silu(gate) * up, down) * gates[tokens, picks, None])
        self.meter.cpu_seconds.append(time.thread_time() - began)
        self.meter.picks.append(int((slots != EMPTY).sum()))
        return output
