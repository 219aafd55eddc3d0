"""Puts off vLLM's rearrangement until there is a verdict, and then hands that over as the policy's plan."""

from collections.abc import Callable
from typing import Any

import torch
from vllm.distributed.eplb import async_worker
from vllm.distributed.eplb.eplb_state import EplbState
from vllm.distributed.parallel_state import get_ep_group, get_node_count, get_pp_group
from vllm.utils.gpu_sync_debug import gpu_sync_allowed

from ballast_client._plugin.cycle import Array, Cycle, Verdict, by_expert, sample_of
from ballast_client._plugin.hooks import wrap
from ballast_client._plugin.ranks import Ranks, RollCall, Round
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.settings import Settings
from ballast_client.vllm import _PLUGIN

log = _PLUGIN.log


def attach(settings: Settings) -> None:
    def rearrange(
        original: Callable[..., Any],
        state: Any,
        is_profile: bool = False,
        rank_mapping: dict[int, int] | None = None,
        use_last_expert_load: bool = False,
    ) -> Any:
        if is_profile:
            return original(state, is_profile, rank_mapping, use_last_expert_load)
        if not hasattr(state, "ballast"):
            state.ballast = Balancer(state, settings)
        if not state.ballast.decide(rank_mapping, resizing=rank_mapping is not None or use_last_expert_load):
            # The step that called has just reset this. The next one is to call again.
            state.expert_rearrangement_step = state.expert_rearrangement_step_interval - 1
            return None
        own = state.policy
        state.policy = _SyncPolicy(state, own)
        try:
            return original(state, is_profile, rank_mapping, use_last_expert_load)
        finally:
            state.policy = own

    def plan_async(original: Callable[..., Any], model_state: Any, state: Any, held: Any, stream: Any) -> Any:
        plan = state.ballast.plan(model_state, held) if hasattr(state, "ballast") else None
        return original(model_state, state, held, stream) if plan is None else plan

    wrap(async_worker, "run_rebalance_experts", plan_async)
    wrap(EplbState, "rearrange", rearrange)


class _SyncPolicy:
    """vLLM asks its policy for each model in turn, without saying which."""

    def __init__(self, state: Any, own: Any) -> None:
        self._balancer = state.ballast
        self._models = iter(state.model_states.values())
        self._own = own

    def rebalance_experts(self, stats: Any, old_global_expert_indices: Any = None) -> Any:
        plan = self._balancer.plan(next(self._models), old_global_expert_indices)
        return self._own.rebalance_experts(stats, old_global_expert_indices) if plan is None else plan


class Balancer:
    """The plug-in's part of one `EplbState`. Ranks talk only on the main thread, where vLLM keeps them in step."""

    def __init__(self, state: Any, settings: Settings) -> None:
        self._state = state
        self._models = list(state.model_states.values())
        self._replicas = [Replica(settings, job, log) for job in self._jobs(settings.job)]
        self._roll_call = RollCall(log)
        self._round: Round | None = None
        self._recoveries = state.ft_reset_epoch
        self._verdicts: dict[int, Verdict] = {}

    def decide(self, rank_mapping: dict[int, int] | None, resizing: bool) -> bool:
        """False while the verdicts are still to come."""
        if resizing or self._recoveries != self._state.ft_reset_epoch:
            self._round, self._recoveries = None, self._state.ft_reset_epoch
        if self._round is None:
            self._verdicts = {}
            ranks = Ranks.of(get_ep_group().cpu_group)
            if not self._roll_call.is_complete(ranks):
                return True
            self._round = self._ask_for_resize(ranks, rank_mapping) if resizing else self._ask(ranks)
        verdicts = self._round.wait() if resizing else self._round.poll()
        if verdicts is None:
            return False
        self._round, self._verdicts = None, dict(zip(map(id, self._models), verdicts, strict=True))
        return True

    def plan(self, model_state: Any, held: Any) -> Any:
        """The model's next placement, or None where vLLM's own policy is to make it."""
        verdict = self._verdicts.get(id(model_state))
        if verdict is None or verdict.own_balancer:
            return None
        return held.clone() if verdict.placement is None else held.new_tensor(verdict.placement)

    def _jobs(self, job: str) -> list[str]:
        """A pipeline stage has layers of its own, and so has a draft model, so each is a job."""
        if self._state.parallel_config.pipeline_parallel_size > 1:
            job = f"{job}-stage{get_pp_group().rank_in_group}"
        target = max(self._models, key=lambda each: each.model.num_moe_layers)
        return [job if each is target else f"{job}-draft" for each in self._models]

    def _ask(self, ranks: Ranks) -> Round:
        loads = self._state._allreduce_list([self._sum_and_steps(each.expert_load_window) for each in self._models])

        def describe(model_state: Any, by_slot: Array) -> Cycle:
            placement = _array(model_state.physical_to_logical_map)
            counts = by_expert(by_slot, placement, model_state.model.num_logical_experts)
            rank_loads = by_slot[0].reshape(len(placement), len(ranks.live), -1).sum(2)
            shape = _shape(model_state.model, len(ranks.live))
            return Cycle(placement, counts[0], steps=counts[1:], rank_loads=rank_loads, **shape)

        return Round(ranks, self._replicas, lambda: list(map(describe, self._models, map(_array, loads))))

    def _sum_and_steps(self, window: Any) -> Any:
        """Steps are counted back from the newest, since a rank that was idle has its window at another row."""
        newest = self._state.expert_load_window_step - 1
        rows = [(newest - back) % len(window) for back in sample_of(len(window))]
        return torch.stack([window.sum(0), *(window[row].long() for row in rows)])

    def _ask_for_resize(self, ranks: Ranks, rank_mapping: dict[int, int] | None) -> Round:
        leaving = list((rank_mapping or {}).values()).count(-1)

        def describe(model_state: Any) -> Cycle:
            placement, counts = _array(model_state.physical_to_logical_map), _array(model_state.last_expert_load)
            return Cycle(placement, counts, must_move=True, **_shape(model_state.model, len(ranks.live) - leaving))

        return Round(ranks, self._replicas, lambda: list(map(describe, self._models)))


def _shape(model: Any, ranks: int) -> dict[str, Any]:
    per_node, uneven = divmod(get_ep_group().world_size, get_node_count())
    return {
        "ranks": ranks,
        "slots_per_rank": model.num_local_physical_experts,
        "nodes": 1 if uneven or ranks % per_node else ranks // per_node,
        "dispatch": "EVEN",
        "expert_bytes": sum(weight[0].nbytes for weight in model.expert_weights[0]),
    }


def _array(tensor: Any) -> Array:
    with gpu_sync_allowed():
        array: Array = tensor.to("cpu", torch.int64, copy=True).numpy()
    return array
