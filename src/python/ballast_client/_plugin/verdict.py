"""What an engine may do with Ballast's answer. Nothing in it is trusted, as a wrong slot would give wrong tokens."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import msgspec
import numpy

from ballast_client._plugin.cycle import EMPTY, Array, Cycle
from ballast_client.client import BallastError


class WrongAnswer(BallastError):
    """The engine could not serve on what came back."""


_Index = Annotated[int, msgspec.Meta(ge=EMPTY, lt=2**15)]


class _Route(msgspec.Struct, gc=False):
    """An expert with several copies, and the slot that each rank sends it to."""

    expert: _Index
    slots: tuple[_Index, ...]


class Reply(msgspec.Struct, rename="camel"):
    """Ballast's answer to a start or a cycle. Decoding checks its types."""

    shadow: bool
    reason: str
    changed_layers: list[int]
    placement: list[list[_Index]] | None = None
    routes: list[list[_Route]] | None = None
    table_id: str | None = None
    sample: bool = False
    notes: list[str] = []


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


def checked_plan(cycle: Cycle, reply: Reply) -> Plan | None:
    """None if nothing is to change. Raises unless the engine can serve on the plan."""
    named = set(reply.changed_layers)
    if not named and not cycle.must_move:
        return None
    placement = _checked_placement(cycle, reply.placement or [])
    layers = [
        layer
        for layer, row in enumerate(placement)
        if layer not in cycle.dense_layers
        and (cycle.must_move or layer in named or not numpy.array_equal(row, cycle.placement[layer]))
    ]
    # Under NEAREST the routes also share out the ranks that have no near copy, which the engine does unevenly.
    has_table = reply.table_id is not None or cycle.deployment.dispatch == "NEAREST"
    table = _checked_table(cycle, placement, reply.routes or []) if has_table and cycle.deployment.tables else None
    return Plan(placement, table, layers) if layers else None


def _checked_placement(cycle: Cycle, rows: list[list[int]]) -> Array:
    if len(rows) != len(cycle.placement):
        raise WrongAnswer(f"the answer has no placement of {len(cycle.placement)} layers")
    placement = _matrix(rows, cycle.slots, "placement")
    is_live = ~numpy.isin(numpy.arange(cycle.slots) // cycle.slots_per_rank, cycle.dead_ranks)
    placement[:, ~is_live] = EMPTY
    placement[cycle.dense_layers] = numpy.arange(cycle.slots) % cycle.experts
    for layer, row in enumerate(placement[:, is_live]):
        is_whole = row.min() >= 0 and len(copies := numpy.bincount(row)) == cycle.experts and copies.all()
        if not is_whole and layer not in cycle.dense_layers:
            raise WrongAnswer(f"layer {layer} of the answer does not fill its slots with the model's experts")
    return placement


def _checked_table(cycle: Cycle, placement: Array, routes: list[list[_Route]]) -> Array:
    if len(routes) != len(placement):
        raise WrongAnswer(f"the answer's routes are not of {len(placement)} layers")
    given = [(layer, route) for layer, row in enumerate(routes) if layer not in cycle.dense_layers for route in row]
    layers, experts = _matrix([(layer, route.expert) for layer, route in given], 2, "routes").T
    live = [rank for rank in range(cycle.ranks) if rank not in cycle.dead_ranks]
    is_per_rank = cycle.deployment.tables == "PER_RANK"
    senders = [rank if is_per_rank and rank in live else live[0] for rank in range(cycle.ranks)]
    slots = _matrix([route.slots for _, route in given], cycle.ranks, "routes")[:, senders]
    in_range = (experts >= 0).all() and ((slots >= 0) & (slots < cycle.slots)).all()
    if not in_range or (placement[layers[:, None], slots] != experts[:, None]).any():
        raise WrongAnswer("the answer sends an expert to a slot that lacks it")

    any_copy = numpy.empty((len(placement), 1, cycle.experts), numpy.int16)
    filled_layers, filled_slots = (placement != EMPTY).nonzero()
    any_copy[filled_layers, 0, placement[filled_layers, filled_slots]] = filled_slots
    table = any_copy.repeat(cycle.ranks, axis=1)
    table[layers, :, experts] = slots
    return table


def _matrix(rows: Sequence[Sequence[int]], width: int, name: str) -> Array:
    if any(len(row) != width for row in rows):
        raise WrongAnswer(f"a row in the answer's {name} does not have {width} numbers")
    return numpy.fromiter(itertools.chain.from_iterable(rows), numpy.int64, len(rows) * width).reshape(-1, width)
