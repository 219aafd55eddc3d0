"""The workers' reports, checked and kept until they can be sent."""

import itertools
import numbers
import operator
import threading
from dataclasses import dataclass
from typing import Any

# Far above any real count, and low enough that summing reports for days stays within 64 bits.
_MOST_TOKENS = 1 << 40


@dataclass(frozen=True)
class Model:
    layers: int
    experts: int
    ranks: int
    slots_per_rank: int


@dataclass
class Report:
    rank: int
    layer: int
    counts: list[int]
    held: list[int]


def read(message: object, rank: int, model: Model) -> Report:
    """Raises ValueError, with the cause, on anything but a worker's report."""
    if not isinstance(message, dict):
        raise ValueError(f"it is {message!r:.60}, not a dict")
    layer = message.get("moe_layer_idx")
    if not isinstance(layer, numbers.Integral) or int(layer) not in range(model.layers):
        raise ValueError(f"moe_layer_idx is {layer!r:.60}, but --block_num is {model.layers}")

    sums = _whole_numbers(message, "load")
    if len(sums) != model.experts:
        raise ValueError(f"load has {len(sums)} values, but --expert_num is {model.experts}")
    counts = list(map(operator.sub, sums, [0, *sums]))
    if min(counts) < 0:
        raise ValueError(f"load falls at expert {counts.index(min(counts))}, so it is not a prefix sum")
    if sums[-1] > _MOST_TOKENS:
        raise ValueError(f"load counts {sums[-1]} tokens; the limit is {_MOST_TOKENS}")

    held = _whole_numbers(message, "local_expert_list")
    if len(held) > model.slots_per_rank:
        raise ValueError(f"local_expert_list has {len(held)} experts, but a rank has {model.slots_per_rank} slots")
    if len(set(held)) < len(held) or not all(0 <= expert < model.experts for expert in held):
        raise ValueError(f"local_expert_list is {held!r:.200}, not distinct experts from 0 to {model.experts - 1}")
    return Report(rank, int(layer), counts, held)


def _whole_numbers(message: dict[object, Any], key: str) -> list[int]:
    if key not in message:
        raise ValueError(f"it has no {key}")
    values = message[key].tolist() if hasattr(message[key], "tolist") else message[key]
    try:
        whole = list(map(int, values))
        if isinstance(values, list | tuple) and whole == list(values):
            return whole
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{key} is {values!r:.60}, not a list of whole numbers")


class Outbox:
    """Holds one report for each rank and layer. While Ballast is away, later ones add to it and nothing grows."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[int, int], Report] = {}
        self._filled = threading.Condition()

    def add(self, report: Report) -> None:
        with self._filled:
            earlier = self._waiting.get((report.rank, report.layer))
            if earlier is not None:
                report.counts = list(map(operator.add, earlier.counts, report.counts))
            self._waiting[report.rank, report.layer] = report
            self._filled.notify()

    def take(self, most: int) -> list[Report]:
        """Waits for a report, and returns the oldest."""
        with self._filled:
            self._filled.wait_for(lambda: self._waiting)
            return [self._waiting.pop(key) for key in list(itertools.islice(self._waiting, most))]
