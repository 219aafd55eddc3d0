"""What an engine may do with Ballast's answer. Nothing in it is trusted, as a wrong slot would give wrong tokens."""

from dataclasses import dataclass, field
from typing import Any

import numpy

from ballast_client._plugin.cycle import EMPTY, Array, Cycle
from ballast_client.client import BallastError


class WrongAnswer(BallastError):
    """The engine could not serve on what came back."""


@dataclass(frozen=True, eq=False)
class Plan:
    placement: Array  # [layer][slot]
    # The slot to send to, by [layer][sender][expert]. Without it, the engine's own rule chooses among copies.
    table: Array | None
    # Those whose placement or table is new.
    layers: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    """What all ranks do in a cycle. With nothing set, they do nothing."""

    own_balancer: bool = False
    plan: Plan | None = None
    sample: bool = False


KEEP = Verdict()
OWN_BALANCER = Verdict(own_balancer=True)


def checked_plan(cycle: Cycle, answer: dict[str, Any]) -> Plan | None:
    """None if nothing is to change. Raises unless the engine can serve on the plan."""
    named = set(answer["changedLayers"])
    if not named and not cycle.must_move:
        return None
    placement = _checked_placement(cycle, answer["placement"])
    layers = [
        layer
        for layer, row in enumerate(placement)
        if layer not in cycle.dense_layers
        and (cycle.must_move or layer in named or not numpy.array_equal(row, cycle.placement[layer]))
    ]
    # Under NEAREST the routes also share out the ranks that have no near copy, which the engine does unevenly.
    has_table = answer.get("tableId") is not None or cycle.deployment.dispatch == "NEAREST"
    table = _checked_table(cycle, placement, answer["routes"]) if has_table and cycle.deployment.tables else None
    return Plan(placement, table, layers) if layers else None


def _checked_placement(cycle: Cycle, rows: object) -> Array:
    placement = _integers(rows, (len(cycle.placement), cycle.slots), "placement")
    is_live = ~numpy.isin(numpy.arange(cycle.slots) // cycle.slots_per_rank, cycle.dead_ranks)
    placement[:, ~is_live] = EMPTY
    experts = set(range(cycle.experts))
    for layer, row in enumerate(placement):
        if layer in cycle.dense_layers:
            row[:] = numpy.arange(cycle.slots) % cycle.experts
        elif set(row[is_live].tolist()) != experts:
            raise WrongAnswer(f"layer {layer} of the answer does not fill its slots with the model's experts")
    return placement


def _checked_table(cycle: Cycle, placement: Array, routes: Any) -> Array:
    """`routes` has, for each layer, the experts with several copies and the slot that each rank sends them to."""
    if len(routes) != len(placement):
        raise WrongAnswer(f"the answer's routes are not of {len(placement)} layers")
    live = [rank for rank in range(cycle.ranks) if rank not in cycle.dead_ranks]
    is_per_rank = cycle.deployment.tables == "PER_RANK"
    senders = [rank if is_per_rank and rank in live else live[0] for rank in range(cycle.ranks)]
    table = numpy.empty((len(placement), cycle.ranks, cycle.experts), numpy.int16)
    for layer, row in enumerate(placement):
        filled = numpy.flatnonzero(row != EMPTY)
        any_copy = numpy.empty(cycle.experts, numpy.int16)
        any_copy[row[filled]] = filled
        table[layer] = any_copy
        if layer in cycle.dense_layers or routes[layer] == []:
            continue
        count = len(routes[layer])
        experts = _integers([route["expert"] for route in routes[layer]], (count,), "routes")
        slots = _integers([route["slots"] for route in routes[layer]], (count, cycle.ranks), "routes")[:, senders]
        in_range = min(experts.min(), slots.min()) >= 0 and slots.max() < cycle.slots
        if not in_range or (row[slots] != experts[:, None]).any():
            raise WrongAnswer(f"layer {layer} of the answer sends an expert to a slot that lacks it")
        table[layer][:, experts] = slots.T
    return table


def _integers(value: object, shape: tuple[int, ...], name: str) -> Array:
    array = numpy.array(value)
    if array.dtype.kind != "i" or array.shape != shape:
        raise WrongAnswer(f"the answer has no {name} of {' by '.join(map(str, shape))} whole numbers")
    return array
