"""What an engine tells Ballast, at its start and in each cycle."""

import io
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy
from numpy.lib.format import write_array_header_1_0
from numpy.typing import NDArray

from ballast_client._plugin.deployment import Deployment

Array = NDArray[numpy.integer[Any]]

EMPTY = -1


@dataclass(frozen=True)
class Loads:
    """Picks since the last cycle, over all ranks."""

    counts: Array  # [layer][expert]
    steps: Array | None = None  # [step][layer][expert]
    rank_loads: Array | None = None  # [layer][rank]
    # How many steps are in `counts`, from an engine that has no single ones.
    steps_counted: int | None = None

    def batch(self, picks: int | None) -> int | None:
        """The tokens of a usual step."""
        layer = self.counts.sum(1).argmax()
        if self.steps is not None:
            sizes = self.steps[:, layer].sum(1)
        else:
            sizes = numpy.array([self.counts[layer].sum() / self.steps_counted if self.steps_counted else 0])
        return max(1, round(float(numpy.median(sizes[sizes > 0])) / picks)) if picks and sizes.any() else None


@dataclass(frozen=True)
class Measured:
    timing: dict[str, Any] = field(default_factory=dict)
    routing: Array | None = None  # [token][layer][pick]


@dataclass(frozen=True)
class Cycle:
    """`ranks` and `nodes` are those to plan for, so during a resize `placement` may be of another width."""

    deployment: Deployment
    placement: Array  # [layer][slot]
    experts: int
    ranks: int
    slots_per_rank: int
    nodes: int
    # None at the engine's start.
    loads: Loads | None = None
    dense_layers: list[int] = field(default_factory=list)
    dead_ranks: list[int] = field(default_factory=list)
    # The ranks have changed, so keeping the placement is no choice.
    must_move: bool = False

    @property
    def slots(self) -> int:
        return self.ranks * self.slots_per_rank

    def declaration(self) -> dict[str, Any]:
        return {
            "delivery": "ENGINE",
            "layers": len(self.placement),
            "denseLayers": self.dense_layers,
            "experts": self.experts,
            "ranks": self.ranks,
            "slots": self.slots,
            "nodes": self.nodes,
            "dispatch": self.deployment.dispatch,
            "expertBytes": self.deployment.expert_bytes,
        }

    def request(self, measured: Measured, more: dict[str, Any]) -> bytes:
        """The JSON of a start or a cycle, with `more` fields."""
        loads = self.loads
        common = more | {
            "deployment": self.deployment.document(loads.batch(self.deployment.picks) if loads else None),
            "ranks": self.ranks,
            "nodes": self.nodes,
            "routes": self.deployment.tables is not None,
        }
        if loads is None:
            return _json(common | {"slots": self.slots})
        fields = common | {
            "placement": self.placement.tolist(),
            "counts": loads.counts.tolist(),
            "rankLoads": None if loads.rank_loads is None else loads.rank_loads.tolist(),
            "slotsPerRank": self.slots_per_rank,
            "deadRanks": self.dead_ranks,
            "changesOnly": not self.must_move,
            **measured.timing,
        }
        if (steps := loads.steps) is not None:
            fields |= _packed("packedSteps", steps, steps.max((1, 2)) > 0)
        if (routing := measured.routing) is not None:
            fields |= _packed("routing", routing, (routing.min((1, 2)) >= 0) & (routing.max((1, 2)) < self.experts))
        return _json(fields)


def _packed(name: str, array: Array, wanted_rows: Any) -> dict[str, memoryview]:
    """A field with a `.npy` file, as numbers in JSON would hold the interpreter lock many times longer."""
    if not wanted_rows.any():
        return {}
    rows = array if wanted_rows.all() else array[wanted_rows]
    largest, header = rows.max(), io.BytesIO()
    kind = numpy.dtype("|u1" if largest < 2**8 else "<u2" if largest < 2**16 else "<i4")
    write_array_header_1_0(header, {"descr": kind.str, "fortran_order": False, "shape": rows.shape})
    # Unlike numpy.save, this copies the numbers once, and without the lock.
    file = numpy.empty(header.tell() + rows.size * kind.itemsize, numpy.uint8)
    file[: header.tell()] = header.getbuffer()
    file[header.tell() :].view(kind).reshape(rows.shape)[:] = rows
    return {name: file.data}


def _json(fields: dict[str, Any]) -> bytes:
    """All three engines bring msgspec. It writes bytes as Base64."""
    return msgspec.json.encode(fields)
