"""What an engine tells Ballast in a cycle, and what it may do with the answer."""

from dataclasses import dataclass, field
from typing import Any

import numpy
from numpy.typing import NDArray

from ballast_client.client import BallastError

Array = NDArray[numpy.int64]

EMPTY = -1
_SAMPLED_STEPS = 64


class WrongAnswer(BallastError):
    """The engine could not serve on what came back."""


@dataclass(frozen=True)
class Verdict:
    """What all ranks do in a cycle. With nothing set, they keep their placement."""

    own_balancer: bool = False
    placement: list[list[int]] | None = None
    # By layer, a list of {"expert", "slots": the slot that each rank sends to}.
    routes: list[list[dict[str, Any]]] | None = None


KEEP = Verdict()
OWN_BALANCER = Verdict(own_balancer=True)


@dataclass(frozen=True)
class Cycle:
    """`ranks` and `nodes` are those to plan for, so during a resize `placement` may be of another width."""

    placement: Array  # [layer][slot]
    counts: Array  # [layer][expert]
    ranks: int
    slots_per_rank: int
    nodes: int
    dispatch: str
    expert_bytes: int
    steps: Array | None = None  # [step][layer][expert]
    rank_loads: Array | None = None  # [layer][rank]
    dense_layers: list[int] = field(default_factory=list)
    dead_ranks: list[int] = field(default_factory=list)
    wants_routes: bool = False
    # The ranks have changed, so keeping the placement is no choice.
    must_move: bool = False

    def declaration(self) -> dict[str, Any]:
        layers, experts = self.counts.shape
        return {
            "delivery": "ENGINE",
            "layers": layers,
            "denseLayers": self.dense_layers,
            "experts": experts,
            "ranks": self.ranks,
            "slots": self.ranks * self.slots_per_rank,
            "nodes": self.nodes,
            "dispatch": self.dispatch,
            "expertBytes": self.expert_bytes,
        }

    def request(self) -> dict[str, Any]:
        steps = [] if self.steps is None else [step.tolist() for step in self.steps if step.any()]
        return {
            "placement": self.placement.tolist(),
            "counts": self.counts.tolist(),
            "steps": steps or None,
            "rankLoads": None if self.rank_loads is None else self.rank_loads.tolist(),
            "ranks": self.ranks,
            "nodes": self.nodes,
            "deadRanks": self.dead_ranks,
            "routes": self.wants_routes,
        }

    def checked(self, answer: dict[str, Any]) -> Verdict:
        """The answer as a verdict. Raises unless the engine can serve on it."""
        placement: Any = answer.get("placement")
        layers, slots = len(self.placement), self.ranks * self.slots_per_rank
        if not _is_list(placement, layers) or not all(_is_numbers(row, slots) for row in placement):
            raise WrongAnswer(f"the answer has no placement of {layers} layers and {slots} slots")
        dead = set(self.dead_ranks)
        live = {slot for slot in range(slots) if slot // self.slots_per_rank not in dead}
        experts = set(range(self.counts.shape[1]))
        for layer, (held, row) in enumerate(zip(self.placement.tolist(), placement, strict=True)):
            placement[layer] = row = [expert if slot in live else EMPTY for slot, expert in enumerate(row)]
            if layer in self.dense_layers:
                placement[layer] = [slot % len(experts) for slot in range(slots)]
            elif (self.must_move or row != held) and {row[slot] for slot in live} != experts:
                raise WrongAnswer(f"layer {layer} of the answer does not fill its slots with the model's experts")
        routes = answer.get("routes") if self.wants_routes else None
        return Verdict(placement=placement, routes=None if routes is None else self._checked_routes(routes, placement))

    def _checked_routes(self, routes: Any, placement: list[list[int]]) -> list[list[dict[str, Any]]]:
        if not _is_list(routes, len(placement)):
            raise WrongAnswer(f"the answer's routes are not of {len(placement)} layers")
        routes = [[] if layer in self.dense_layers else of_layer for layer, of_layer in enumerate(routes)]
        senders = [rank for rank in range(self.ranks) if rank not in self.dead_ranks]
        for layer, row in enumerate(placement):
            for route in routes[layer]:
                expert, slots = route["expert"], route["slots"]
                copies = {slot for slot, held in enumerate(row) if held == expert != EMPTY}
                if not _is_numbers([expert, *slots], 1 + self.ranks) or not {slots[rank] for rank in senders} <= copies:
                    raise WrongAnswer(f"layer {layer} of the answer sends expert {expert} to a slot that lacks it")
        return list(routes)


def sample_of(steps: int) -> list[int]:
    """Which of so many steps to send, evenly spread."""
    taken = min(steps, _SAMPLED_STEPS)
    return [index * steps // taken for index in range(taken)]


def by_expert(by_slot: Array, placement: Array, experts: int) -> Array:
    """Adds up the copies of each expert: `[step][layer][slot]` becomes `[step][layer][expert]`."""
    layers, filled = len(placement), placement != EMPTY
    bins = (placement + numpy.arange(layers)[:, None] * experts)[filled]
    sums = [numpy.bincount(bins, step[filled], layers * experts) for step in by_slot]
    return numpy.array(sums, numpy.int64).reshape(len(by_slot), layers, experts)


def _is_list(value: object, length: int) -> bool:
    return isinstance(value, list) and len(value) == length


def _is_numbers(value: Any, length: int) -> bool:
    return _is_list(value, length) and all(type(each) is int for each in value)
