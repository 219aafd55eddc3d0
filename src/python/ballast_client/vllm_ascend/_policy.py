"""The part that runs in vllm-ascend's planning process, which has no way to reach the other ranks."""

from typing import Any

import torch

PLAN = "ballast_plan"


class DecidedPolicy:
    """Returns the plan that the serving process has left for it, or else asks the engine's own policy."""

    def __init__(self, own: Any, shared: Any) -> None:
        self._own = own
        self._shared = shared

    def rebalance_experts(self, current_expert_table: Any, expert_workload: Any) -> Any:
        plan = self._shared.get(PLAN)
        if plan is None:
            return self._own.rebalance_experts(current_expert_table, expert_workload)
        table = current_expert_table.clone()
        if plan:
            planned = torch.tensor(plan).view(*table.shape[:2], -1)
            table[..., : planned.shape[2]] = planned
        return not table.equal(current_expert_table), None, table
