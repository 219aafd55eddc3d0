"""Puts off vLLM's rearrangement until there is a verdict, and then carries that out with vLLM's own code."""

import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from vllm.distributed.parallel_state import get_ep_group, get_pp_group
from vllm.utils.gpu_sync_debug import gpu_sync_allowed

from ballast_client._plugin.cycle import Cycle
from ballast_client._plugin.meter import Batch, Meter
from ballast_client._plugin.ranks import Ranks, RollCall
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.round import Round
from ballast_client._plugin.settings import Settings
from ballast_client._plugin.verdict import KEEP, OWN_BALANCER, Verdict
from ballast_client.vllm._model import Model


class Balancer:
    """The plug-in's part of one `EplbState`. Ranks talk only on the main thread, where vLLM keeps them in step."""

    def __init__(self, state: Any, models: Sequence[Model], settings: Settings, log: logging.Logger) -> None:
        self._state = state
        # The target first, and then its draft model.
        self._models = sorted(models, key=lambda model: -model.layers)
        # A pipeline stage has layers of its own, and so has a draft model, so each is a job.
        stages = get_pp_group()
        job = f"{settings.job}-stage{stages.rank_in_group}" if stages.world_size > 1 else settings.job
        self._replicas = [Replica(settings, name, log) for name in (job, f"{job}-draft")[: len(models)]]
        self._roll_call = RollCall(log)
        self._meter = Meter(state.device, log)
        self._round: Round | None = None
        self._recoveries = state.ft_reset_epoch
        self._is_moving = False

    def start(self) -> None:
        """Moves to the job's placement before the engine serves, or captures its graphs."""
        ranks = _ranks()
        if not self._roll_call.is_complete(ranks):
            return
        verdicts = self._ask(ranks, lambda model: model.at_start(*self._shape(len(ranks.live)))).wait()
        if verdicts[0].sample:
            self._meter.install_sampler(self._models[0].sample_routing)
        self._carry_out([KEEP if verdict.own_balancer else verdict for verdict in verdicts])
        for model_state in self._state.model_states.values():
            while model_state.rebalanced:
                if self._state._all_ranks_result_ready(model_state):
                    model_state._move_to_workspace(ep_rank=ranks.rank)
                else:
                    time.sleep(0.001)
        self._finish_moving()

    def begin_step(self) -> None:
        self._meter.begin_step()

    def end_step(self, engines_step: Callable[[], None], read_batch: Callable[[], Batch]) -> None:
        self._meter.note_batch(read_batch)
        self._meter.end_step()
        with self._meter.stall() if self._state._async_rearrangement_in_progress() else contextlib.nullcontext():
            engines_step()
            self._finish_moving()

    def cycle(self, engines_rearrange: Callable[[], None]) -> None:
        if self._recoveries != self._state.ft_reset_epoch:
            self._round, self._recoveries = None, self._state.ft_reset_epoch
        if self._round is None:
            ranks = _ranks()
            if not self._roll_call.is_complete(ranks):
                self._leave_to_engine(engines_rearrange, [OWN_BALANCER] * len(self._models))
                return
            for model in self._models:
                model.sum_loads(self._state)
            self._round = self._ask(ranks, lambda model: model.in_cycle(*self._shape(len(ranks.live))))
        verdicts = self._round.poll()
        if verdicts is None:
            # The step that called has just reset this. The next one is to call again.
            self._state.expert_rearrangement_step = self._state.expert_rearrangement_step_interval - 1
            return
        self._round = None
        if any(verdict.own_balancer for verdict in verdicts):
            self._leave_to_engine(engines_rearrange, verdicts)
            return
        for model in self._models:
            model.clear_loads()
        if any(verdict.plan for verdict in verdicts):
            with self._meter.stall():
                self._carry_out(verdicts)

    def resize(self, engines_rearrange: Callable[[], None], leaving: int) -> None:
        self._round, ranks = None, _ranks()
        verdicts = [OWN_BALANCER] * len(self._models)
        if self._roll_call.is_complete(ranks):
            verdicts = self._ask(ranks, lambda model: model.in_resize(*self._shape(len(ranks.live) - leaving))).wait()
        for model in self._models:
            model.drop_table()
        self._leave_to_engine(engines_rearrange, verdicts, takes_tables=False)

    def placement_for(self, model_state: Any, held: Any) -> Any:
        """The model's next placement, or None where vLLM's own policy is to make it."""
        verdict = next(model.verdict for model in self._models if model.state is model_state)
        if verdict.own_balancer:
            return None
        return held.clone() if verdict.plan is None else held.new_tensor(verdict.plan.placement)

    def _ask(self, ranks: Ranks, describe: Callable[[Model], Cycle]) -> Round:
        with gpu_sync_allowed():
            return Round(ranks, self._replicas, self._meter, lambda: list(map(describe, self._models)))

    def _shape(self, ranks: int) -> tuple[int, int]:
        return ranks, self._roll_call.nodes(ranks)

    def _carry_out(self, verdicts: Sequence[Verdict]) -> None:
        """Not through vLLM's `rearrange`, which sums the loads again, and on ROCm drops plans that gain little."""
        self._adopt(verdicts)
        moving = [model for model in self._models if model.layers_to_move()]
        if not self._state.is_async:
            for model in moving:
                model.move_now()
        elif moving:
            for model in self._models:
                model.state.num_committed_layers, model.state.rebalanced = 0, True
            self._state.rearrange_event.record()
        self._finish_moving()

    def _leave_to_engine(
        self, engines_rearrange: Callable[[], None], verdicts: Sequence[Verdict], takes_tables: bool = True
    ) -> None:
        """vLLM asks its policy, which answers with Ballast's placement for each model that has one."""
        with self._meter.stall():
            self._adopt(verdicts, takes_tables)
            own = self._state.policy
            if not self._state.is_async:
                self._state.policy = _SyncPolicy(self, self._state, own)
            try:
                engines_rearrange()
            finally:
                self._state.policy = own
            self._finish_moving()

    def _adopt(self, verdicts: Sequence[Verdict], takes_tables: bool = True) -> None:
        for model, verdict in zip(self._models, verdicts, strict=True):
            model.adopt(verdict, takes_tables)
        self._is_moving = True

    def _finish_moving(self) -> None:
        """vLLM gives each layer that it moves its own dispatch, so tables go in after the last."""
        if self._is_moving and not self._state._async_rearrangement_in_progress():
            self._is_moving = False
            for model in self._models:
                model.install_table()


class _SyncPolicy:
    """vLLM asks its policy for each model in turn, without saying which."""

    def __init__(self, balancer: Balancer, state: Any, own: Any) -> None:
        self._balancer = balancer
        self._models = iter(state.model_states.values())
        self._own = own

    def rebalance_experts(self, stats: Any, old_global_expert_indices: Any = None) -> Any:
        placement = self._balancer.placement_for(next(self._models), old_global_expert_indices)
        return self._own.rebalance_experts(stats, old_global_expert_indices) if placement is None else placement


def _ranks() -> Ranks:
    return Ranks.of(get_ep_group().cpu_group)
