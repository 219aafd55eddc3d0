"""The part that runs in vllm-ascend 0.23's planning process, which has no way to reach the other ranks."""

from typing import Any

import torch

PLAN = "ballast_plan"


class DecidedPolicy:
    """Returns the placement that the serving process has left for it, or else asks the engine's own policy."""

    def __init__(self, own: Any, shared: Any) -> None:
        self._own = own
        self._shared = shared

    def rebalance_experts(self, current_expert_table: Any, expert_workload: Any) -> Any:
        plan = self._shared.get(PLAN)
        if plan is None:
            return self._own.rebalance_experts(current_expert_table, expert_workload)
        table = current_expert_table.clone()
        planned = torch.tensor(plan).view(*table.shape[:2], -1)
        for layer, ranks in enumerate(planned.tolist()):
            for rank, experts in enumerate(ranks):
                slots = table[layer, rank, : len(experts)]
                slots.copy_(torch.tensor(_keeping_slots(slots.tolist(), experts)))
        return not table.equal(current_expert_table), None, table


def _keeping_slots(held: list[int], wanted: list[int]) -> list[int]:
    """The engine refuses a layer in which an expert changes its slot on a rank, or is there twice."""
    if len(set(wanted)) < len(wanted):
        return wanted
    arriving = (expert for expert in wanted if expert not in held)
    return [expert if expert in wanted else next(arriving, expert) for expert in held]
