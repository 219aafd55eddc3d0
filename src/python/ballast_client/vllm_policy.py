"""vLLM's EPLB policy, answered by Ballast's planner with no job. To balance a live engine, use the plug-in instead.

Every rank may call it: the same question always gets the same answer. If the server cannot answer, the call raises,
because ranks that fell back separately would disagree about where the experts are.
"""

import concurrent.futures
from typing import Any, Protocol

from ballast_client._background import in_background
from ballast_client.client import Client, Unreachable

# Serving may stand still during the call, and vLLM ends a policy that takes 60 s.
_TIME_LIMIT_SECONDS = 30.0
# Fractional loads, such as decayed averages, are scaled so that the largest is this.
_FULL_SCALE = 2**40


class EplbStats(Protocol):
    """The fields of vLLM's class of this name."""

    global_expert_load_window: Any
    num_replicas: int
    num_groups: int
    num_nodes: int
    num_gpus: int


def rebalance_experts(
    weight: Any,
    num_replicas: int,
    num_groups: int,
    num_nodes: int,
    num_ranks: int,
    old_global_expert_indices: Any = None,
    *,
    max_moves: int | None = None,
    client: Client | None = None,
) -> Any:
    """The expert in each slot, `[layers, num_replicas]`, for the loads `weight`, `[layers, experts]`.

    A torch tensor gets an int64 tensor on the CPU, a NumPy array an int64 array, and lists get lists. As in vLLM,
    groups are tied to nodes only when they divide among them. Given the old map, the plan starts from it and makes at
    most `max_moves` moves. It returns or raises within 30 s, unless it is given a `client`, whose limits then hold.
    """
    question = _question(weight, num_replicas, num_groups, num_nodes, num_ranks, old_global_expert_indices, max_moves)
    return _like(weight, _plan(client, question) if client else _plan_in_time(None, None, question))


class BallastEplbPolicy:
    """For vLLM's `EPLB_POLICIES`, in the releases that pass an `EplbStats`.

    It holds no connection, because vLLM pickles its policy into another process.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, max_moves: int | None = None) -> None:
        self._url = url
        self._token = token
        self._max_moves = max_moves

    def rebalance_experts(self, stats: EplbStats, old_global_expert_indices: Any = None) -> Any:
        weight = stats.global_expert_load_window
        shape = (stats.num_replicas, stats.num_groups, stats.num_nodes, stats.num_gpus)
        question = _question(weight, *shape, old_global_expert_indices, self._max_moves)
        return _like(weight, _plan_in_time(self._url, self._token, question))


def _question(
    weight: Any, slots: int, groups: int, nodes: int, ranks: int, old: Any, max_moves: int | None
) -> dict[str, object]:
    nodes = nodes if nodes > 0 and ranks % nodes == 0 else 1
    loads = _counts(_as_lists(weight))
    # With fewer experts on its node than it has slots, a rank would hold one twice, which Ballast never plans.
    can_tie = nodes > 1 and groups % nodes == 0 and bool(loads) and len(loads[0]) // nodes * ranks >= slots
    question: dict[str, object] = {
        "loads": loads,
        "ranks": ranks,
        "slots": slots,
        "nodes": nodes,
        "groups": groups if can_tie else 0,
        "denseLayers": [],
    }
    if old is not None:
        question |= {"from": _as_lists(old), "mode": "REPLAN", "maxMoves": max_moves}
    return question


def _plan(client: Client, question: dict[str, object]) -> list[list[int]]:
    return list(client.call("POST", "/plans", question)["placement"])


def _plan_in_time(url: str | None, token: str | None, question: dict[str, object]) -> list[list[int]]:
    # Its retries end a little early, so that the error can have their cause.
    client = Client(url, token, patience=0.9 * _TIME_LIMIT_SECONDS, timeout=_TIME_LIMIT_SECONDS)
    try:
        return in_background(lambda: _plan(client, question)).result(_TIME_LIMIT_SECONDS)
    except concurrent.futures.TimeoutError:
        raise Unreachable(f"Ballast at {client.url} did not answer within {_TIME_LIMIT_SECONDS:g} s") from None


def _as_lists(matrix: Any) -> list[list[Any]]:
    return [row.tolist() if hasattr(row, "tolist") else list(row) for row in matrix]


def _counts(loads: list[list[Any]]) -> list[list[int]]:
    for layer, row in enumerate(loads):
        for expert, load in enumerate(row):
            if not 0 <= load < float("inf"):
                raise ValueError(f"weight[{layer}][{expert}] is {load}; a load is finite and 0 or more")
    if all(load == int(load) for row in loads for load in row):
        return [[int(load) for load in row] for row in loads]
    largest = max(max(row) for row in loads)
    return [[round(load / largest * _FULL_SCALE) for load in row] for row in loads]


def _like(weight: Any, placement: list[list[int]]) -> Any:
    if hasattr(weight, "new_tensor"):
        import torch

        return torch.tensor(placement, dtype=torch.int64, device="cpu")
    if hasattr(weight, "__array__"):
        import numpy

        return numpy.array(placement, dtype=numpy.int64)
    return placement
