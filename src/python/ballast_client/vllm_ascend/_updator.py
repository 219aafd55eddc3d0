"""Holds vllm-ascend 0.23's cycle at the step that wakes its planner until there is a verdict. Serving goes on."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy
import torch
from vllm.distributed.parallel_state import get_pp_group
from vllm_ascend import ascend_forward_context
from vllm_ascend.ascend_config import get_ascend_config
from vllm_ascend.eplb.core.eplb_worker import EplbWorker
from vllm_ascend.eplb.eplb_updator import EplbUpdator
from vllm_ascend.utils import is_hierarchical_communication_enabled

from ballast_client._plugin.cycle import Array, Cycle
from ballast_client._plugin.deployment import Deployment, Phase
from ballast_client._plugin.hooks import wrap
from ballast_client._plugin.loads import by_expert, loads_of, sample_of
from ballast_client._plugin.meter import Batch, Meter
from ballast_client._plugin.ranks import Ranks, RollCall
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.round import Round
from ballast_client._plugin.settings import Settings
from ballast_client._plugin.verdict import Plan, Verdict
from ballast_client.vllm._deployment import common_facts, may_move_at_start
from ballast_client.vllm_ascend import _UPDATOR_PLUGIN as _PLUGIN
from ballast_client.vllm_ascend._exchange import exchange
from ballast_client.vllm_ascend._policy import PLAN, DecidedPolicy
from ballast_client.vllm_ascend._sampling import sample_routing


def attach(settings: Settings) -> None:
    balancer: Balancer | None = None
    has_reported = False

    def report(obstacle: str | None) -> None:
        nonlocal has_reported
        has_reported = True
        _PLUGIN.report_start(settings.job, obstacle)

    def create_worker(original: Callable[..., None], worker: Any, shared_dict: Any, *args: Any, **kwargs: Any) -> None:
        original(worker, shared_dict, *args, **kwargs)
        worker.policy = DecidedPolicy(worker.policy, shared_dict)

    def before_loading(original: Callable[..., None], updator: Any, *args: Any, **kwargs: Any) -> None:
        original(updator, *args, **kwargs)
        Ranks.of(updator.comm_group.cpu_group).announce()

    def after_loading(original: Callable[..., None], updator: Any) -> None:
        nonlocal balancer
        original(updator)
        if updator.expert_map_record_path is not None:
            report("with expert_map_record_path, the engine moves no experts")
            return
        report(None)
        balancer = Balancer(updator, settings)
        balancer.start()

    def choose_backend(original: Callable[..., Any], tokens: int, config: Any, *args: Any, **kwargs: Any) -> Any:
        backend = original(tokens, config, *args, **kwargs)
        if balancer:
            balancer.note_batch(tokens, config.parallel_config.data_parallel_size, backend)
        elif not has_reported:
            report("start the engine with DYNAMIC_EPLB=true, and dynamic_eplb in its eplb_config")
        return backend

    def hand_over(method: Callable[..., None]) -> Callable[..., None]:
        def hook(original: Callable[..., None], updator: Any, *args: Any, **kwargs: Any) -> None:
            if balancer:
                method(balancer, lambda: original(updator, *args, **kwargs))
            else:
                original(updator, *args, **kwargs)

        return hook

    wrap(EplbWorker, "__init__", create_worker)
    wrap(EplbUpdator, "__init__", before_loading)
    wrap(EplbUpdator, "warm_up_eplb", after_loading)
    wrap(EplbUpdator, "forward_before", hand_over(Balancer.begin_step))
    wrap(EplbUpdator, "forward_end", hand_over(Balancer.end_step))
    wrap(ascend_forward_context, "select_moe_comm_method", choose_backend)


class Balancer:
    """The plug-in's part of one `EplbUpdator`."""

    def __init__(self, updator: Any, settings: Settings) -> None:
        stages = get_pp_group()
        job = f"{settings.job}-stage{stages.rank_in_group}" if stages.world_size > 1 else settings.job
        self._updator = updator
        self._ranks = Ranks.of(updator.comm_group.cpu_group)
        self._replica = Replica(settings, job, _PLUGIN.log)
        self._roll_call = RollCall(_PLUGIN.log)
        self._meter = Meter(updator.device, _PLUGIN.log)
        self._round: Round | None = None
        self._moving_to: Plan | None = None

    def start(self) -> None:
        """Runs the engine's cycle to its end at once, so that it serves on the job's placement."""
        updator = self._updator
        may_move = not updator.expert_map_path and may_move_at_start(get_ascend_config().vllm_config)
        if not may_move or not self._roll_call.is_complete(self._ranks):
            return
        (verdict,) = self._ask(lambda: self._describe(samples=True)).wait()
        if verdict.sample:
            self._meter.install_sampler(lambda: sample_routing(updator.adaptor, updator.device))
        if verdict.plan:
            # Nothing serves yet, so this is no stall. The first cycle turns the meter on again.
            self._meter.leads = False
            updator.cur_iterations = updator.expert_heat_collection_interval - 1
            self._follow(verdict)
            while updator.cur_iterations:
                updator.forward_before()
                updator.forward_end()

    def note_batch(self, tokens: int, engines: int, backend: Any) -> None:
        """The engine does not say which phase a batch is in, but uses MC2 only for small ones."""
        phase: Phase = "DECODE" if backend and "MC2" in backend.name else "MIXED"
        self._meter.note_batch(lambda: Batch(phase, tokens * engines, tokens))

    def begin_step(self, engines_part: Callable[[], None]) -> None:
        with self._stall():
            engines_part()
        self._meter.begin_step()

    def end_step(self, engines_part: Callable[[], None]) -> None:
        self._meter.end_step()
        if self._updator.wakeup_eplb_worker_flag() and self._roll_call.is_complete(self._ranks):
            self._await_verdict()
            return
        with self._stall():
            engines_part()
            if self._moving_to and self._updator.cur_iterations == 0:
                self._install_table(self._moving_to)
                self._moving_to = None

    def _stall(self) -> contextlib.AbstractContextManager[None]:
        is_rearranging = self._updator.cur_iterations >= self._updator.expert_heat_collection_interval
        return self._meter.stall() if is_rearranging else contextlib.nullcontext()

    def _await_verdict(self) -> None:
        """Stands in for the step that wakes the planner, as often as it takes."""
        if self._round is None:
            by_rank = self._updator.compute_and_set_moe_load()
            self._round = self._ask(lambda: self._with_loads(self._describe(self._meter.samples), by_rank))
        if verdicts := self._round.poll():
            self._round = None
            self._follow(verdicts[0])

    def _follow(self, verdict: Verdict) -> None:
        updator, plan = self._updator, verdict.plan
        is_only_a_table = plan and plan.table is not None and numpy.array_equal(plan.placement, self._placement())
        if verdict.own_balancer or (plan and not is_only_a_table):
            # The engine gives every layer its own dispatch again, so a table goes in when it has finished.
            updator.shared_dict[PLAN], self._moving_to = plan.placement.tolist() if plan else None, plan
            updator.wakeup_eplb_worker()
            updator.update_iteration()
            return
        if plan:
            self._install_table(plan)
        updator.adaptor.clear_all_moe_loads()
        updator.cur_iterations = 0

    def _install_table(self, plan: Plan) -> None:
        """By rank, as the engine may have the slots of a rank in another order."""
        if plan.table is None:
            return
        places = self._updator.shared_dict["expert_maps"].long()  # [layer][rank][expert], a slot of that rank or -1
        slots_per_rank = plan.placement.shape[1] // places.shape[1]
        receivers = torch.tensor(plan.table // slots_per_rank).long()
        slots = places[..., : receivers.shape[2]].gather(1, receivers)
        own = (receivers * (int(places.max()) + 1) + slots)[:, self._ranks.rank]
        for layer, dispatch in self._updator.adaptor.log2phy_map_per_layer.items():
            # The engine has refused a layer that is not as planned.
            if dispatch is not None and (slots[layer] >= 0).all():
                dispatch[: own.shape[1]].copy_(own[layer])

    def _ask(self, describe: Callable[[], Cycle]) -> Round:
        return Round(self._ranks, [self._replica], self._meter, lambda: [describe()])

    def _placement(self) -> Array:
        places = self._updator.shared_dict["expert_maps"]
        by_rank = self._updator.eplb_process.worker.global2local(places, int(places.max()) + 1)
        placement: Array = _routed(by_rank).flatten(1).numpy()
        return placement

    def _describe(self, samples: bool) -> Cycle:
        adaptor, config = self._updator.adaptor, get_ascend_config().vllm_config
        placement, ranks = self._placement(), len(self._ranks.live)
        experts = int(placement.max()) + 1
        if _has_shared_slot() and experts == self._updator.shared_dict["expert_maps"].shape[2]:
            raise ValueError("with mix_placement, the last slot of each rank must be the shared expert's alone")
        backend, tables = exchange(config, is_hierarchical_communication_enabled())
        deployment = Deployment(
            **common_facts("vllm-ascend", config, adaptor.moe_layers[0], adaptor.expert_param_per_layer[0][0]),
            backend=backend,
            # With tensor parallelism the choice of a copy also turns with the expert, which evens it out.
            dispatch="EVEN" if (self._updator.eplb_process.worker.tp_size or 1) > 1 else "MODULO",
            tables=tables,
            samples=samples,
        )
        return Cycle(deployment, placement, experts, ranks, placement.shape[1] // ranks, self._roll_call.nodes(ranks))

    def _with_loads(self, cycle: Cycle, by_rank: Any) -> Cycle:
        """`by_rank` is `[layer][rank][slot]`, or that for each step under policy type 3."""
        placement, by_slot = torch.tensor(cycle.placement), _routed(by_rank).flatten(-2)
        steps = None
        if self._updator.multi_stage:
            steps, by_slot = by_expert(by_slot[sample_of(len(by_slot))], placement, cycle.experts), by_slot.sum(0)
        loads = loads_of(by_expert(by_slot, placement, cycle.experts), steps, by_slot, cycle.ranks)
        return replace(cycle, loads=replace(loads, steps_counted=self._updator.expert_heat_collection_interval))


def _has_shared_slot() -> bool:
    return bool(getattr(get_ascend_config(), "mix_placement", False))


def _routed(by_slot_of_rank: Any) -> Any:
    """Under mix_placement a rank's last slot has the shared expert, which stays where it is."""
    return by_slot_of_rank[..., :-1] if _has_shared_slot() else by_slot_of_rank
