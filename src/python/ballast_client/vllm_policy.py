"""vLLM's EPLB policy, answered by Ballast's planner.

Every rank may call it: the same question always gets the same answer. If the server cannot answer, the call raises,
because ranks that fell back separately would disagree about where the experts are.
"""

from typing import Any, Protocol

from ballast_client.client import Client

# Serving may stand still during the call, so it gives up sooner than a client's default.
_PATIENCE_SECONDS = 30.0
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
    most `max_moves` moves.
    """
    nodes = num_nodes if num_nodes > 0 and num_ranks % num_nodes == 0 else 1
    question: dict[str, object] = {
        "loads": _counts(_as_lists(weight)),
        "ranks": num_ranks,
        "slots": num_replicas,
        "nodes": nodes,
        "groups": num_groups if nodes > 1 and num_groups % nodes == 0 else 0,
        "denseLayers": [],
    }
    if old_global_expert_indices is not None:
        question |= {"from": _as_lists(old_global_expert_indices), "mode": "REPLAN", "maxMoves": max_moves}
    answer = (client or Client(patience=_PATIENCE_SECONDS)).call("POST", "/plans", question)
    return _like(weight, answer["placement"])


class BallastEplbPolicy:
    """For vLLM's `EPLB_POLICIES`, in the releases that pass an `EplbStats`.

    It holds no connection, because vLLM pickles its policy into another process.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, max_moves: int | None = None) -> None:
        self._url = url
        self._token = token
        self._max_moves = max_moves

    def rebalance_experts(self, stats: EplbStats, old_global_expert_indices: Any = None) -> Any:
        return rebalance_experts(
            stats.global_expert_load_window,
            stats.num_replicas,
            stats.num_groups,
            stats.num_nodes,
            stats.num_gpus,
            old_global_expert_indices,
            max_moves=self._max_moves,
            client=Client(self._url, self._token, patience=_PATIENCE_SECONDS),
        )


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
