"""Holds vllm-ascend's cycle at the step that wakes its planner until there is a verdict. Serving goes on meanwhile."""

from collections.abc import Callable
from typing import Any

import numpy
import torch
from vllm.distributed.parallel_state import get_node_count, get_pp_group
from vllm_ascend.ascend_config import get_ascend_config
from vllm_ascend.eplb.core.eplb_worker import EplbWorker
from vllm_ascend.eplb.eplb_updator import EplbUpdator

from ballast_client._plugin.cycle import Cycle, by_expert, sample_of
from ballast_client._plugin.hooks import wrap
from ballast_client._plugin.ranks import Ranks, RollCall, Round
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.settings import Settings
from ballast_client.vllm_ascend import _PLUGIN
from ballast_client.vllm_ascend._policy import PLAN, DecidedPolicy

log = _PLUGIN.log


def attach(settings: Settings) -> None:
    def create_worker(original: Callable[..., None], worker: Any, shared_dict: Any, *args: Any, **kwargs: Any) -> None:
        original(worker, shared_dict, *args, **kwargs)
        worker.policy = DecidedPolicy(worker.policy, shared_dict)

    def forward_end(original: Callable[..., None], updator: Any, *args: Any, **kwargs: Any) -> None:
        if not hasattr(updator, "ballast"):
            updator.ballast = Balancer(updator, settings)
        if not (updator.wakeup_eplb_worker_flag() and updator.ballast.take_step()):
            original(updator, *args, **kwargs)

    wrap(EplbWorker, "__init__", create_worker)
    wrap(EplbUpdator, "forward_end", forward_end)


class Balancer:
    """The plug-in's part of one `EplbUpdator`."""

    def __init__(self, updator: Any, settings: Settings) -> None:
        stages = get_pp_group()
        job = f"{settings.job}-stage{stages.rank_in_group}" if stages.world_size > 1 else settings.job
        self._updator = updator
        self._ranks = Ranks.of(updator.comm_group.cpu_group)
        self._replica = Replica(settings, job, log)
        self._roll_call = RollCall(log)
        self._round: Round | None = None

    def take_step(self) -> bool:
        """Stands in for the step that wakes the planner, as often as it takes. False leaves the step to the engine."""
        updator = self._updator
        if self._round is None:
            if not self._roll_call.is_complete(self._ranks):
                return False
            loads = updator.compute_and_set_moe_load()
            self._round = Round(self._ranks, [self._replica], lambda: [self._describe(loads)])
        if verdicts := self._round.poll():
            self._round = None
            updator.shared_dict[PLAN] = None if verdicts[0].own_balancer else verdicts[0].placement or []
            updator.wakeup_eplb_worker()
            updator.update_iteration()
        return True

    def _describe(self, loads: Any) -> Cycle:
        """`loads` is `[layer][rank][slot]`, or that for each step under policy type 3."""
        updator, worker = self._updator, self._updator.eplb_process.worker
        slots_of_experts = updator.shared_dict["expert_maps"]
        table = worker.global2local(slots_of_experts, int(slots_of_experts.max()) + 1).numpy()
        by_step = loads if updator.multi_stage else loads[None]
        by_slot = torch.cat([by_step.sum(0, keepdim=True), by_step[sample_of(len(by_step))].long()]).numpy()
        if getattr(get_ascend_config(), "mix_placement", False):
            # A rank's last slot has the shared expert, which stays where it is.
            if numpy.isin(table[..., -1], table[..., :-1]).any():
                raise ValueError("with mix_placement, the last slot of each rank must be the shared expert's alone")
            table, by_slot = table[..., :-1], by_slot[..., :-1]
        layers, ranks, slots_per_rank = table.shape
        placement = table.reshape(layers, -1)
        counts = by_expert(by_slot.reshape(len(by_slot), layers, -1), placement, int(placement.max()) + 1)
        nodes = max(1, get_node_count() // get_pp_group().world_size)
        return Cycle(
            placement,
            counts[0],
            ranks=ranks,
            slots_per_rank=slots_per_rank,
            nodes=1 if ranks % nodes else nodes,
            # With tensor parallelism the choice of a copy also turns with the expert, which evens it out.
            dispatch="EVEN" if (worker.tp_size or 1) > 1 else "MODULO",
            expert_bytes=sum(weight.nbytes for weight in updator.adaptor.expert_param_per_layer[0][0]),
            steps=counts[1:] if updator.multi_stage else None,
            rank_loads=by_slot[0].sum(2),
        )
