"""Runs SGLang's rebalance twice: as far as its counts, to ask Ballast, and in full if the verdict changes anything."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

import torch
from sglang.srt.elastic_ep.elastic_ep import ElasticEPStateManager
from sglang.srt.eplb.expert_distribution import get_global_expert_distribution_recorder
from sglang.srt.eplb.expert_location import get_global_expert_location_metadata
from sglang.srt.model_executor.model_runner_components.moe_ep_setup import init_lplb_solvers
from sglang.srt.runtime_context import get_exec

from ballast_client._plugin.cycle import Cycle, Measured
from ballast_client._plugin.meter import Meter
from ballast_client._plugin.ranks import Ranks, RollCall
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.round import Round
from ballast_client._plugin.settings import Settings
from ballast_client._plugin.verdict import Plan, Verdict
from ballast_client.sglang._location import expert_location
from ballast_client.sglang._model import Model, batch_of
from ballast_client.sglang._ranks import announce, live_ranks

_DONE = object()


class _Counted(Exception):
    """Leaves SGLang's rebalance at the point where it has its counts and would plan."""

    def __init__(self, counts: Any) -> None:
        self.counts = counts


class Balancer:
    """The plug-in's part of one `ModelRunner` and its `EPLBManager`. Each `original` is the method that is wrapped."""

    def __init__(self, runner: Any, settings: Settings, log: logging.Logger) -> None:
        self._manager = runner.eplb_manager
        self._model = Model(runner)
        self._replica = Replica(settings, settings.job, log)
        self._roll_call = RollCall(log)
        self._meter = Meter(torch.device(runner.device), log)
        self._round: Round | None = None
        self._decided: tuple[Verdict, Any] | None = None
        self._changed_layers: list[int] | None = None
        self._has_started = False
        self._in_forward_pass = False
        self._own_turn = False
        announce()

    def start(self, original: Callable[[], None]) -> None:
        """Moves to the job's placement before graphs are captured. Not all of SGLang's loaders could load on it."""
        original()
        moe, has_started, self._has_started = get_exec().moe, self._has_started, True
        if has_started or moe.is_ep_joiner or moe.init_expert_location != "trivial":
            return
        ranks = live_ranks()
        if not self._roll_call.is_complete(ranks):
            return
        location = get_global_expert_location_metadata()
        (verdict,) = self._ask(ranks, lambda: self._model.at_start(location, self._nodes(location))).wait()
        if verdict.sample:
            self._meter.install_sampler(self._model.sample_routing)
        if verdict.plan:
            self._manager._update_chunk(
                self._location(verdict.plan), verdict.plan.layers, init_lplb_solvers, flat=False
            )

    def forward(self, original: Callable[..., Any], forward_batch: Any, *args: Any, **kwargs: Any) -> Any:
        self._meter.begin_step()
        self._meter.note_batch(lambda: batch_of(forward_batch))
        output = original(forward_batch, *args, **kwargs)
        self._meter.end_step()
        return output

    def end_forward_pass(self, original: Callable[[], None]) -> None:
        self._in_forward_pass = True
        try:
            original()
        finally:
            self._in_forward_pass = False

    def rebalance(self, original: Callable[[], Iterator[None]]) -> Iterator[None]:
        """SGLang resumes this at the end of each forward pass. After a fault it runs another to its end at once."""
        self._round = self._decided = self._changed_layers = None
        after_fault = not self._in_forward_pass
        # SGLang clears these when it takes its own counts.
        by_slot = _accumulator()._global_physical_count_of_buffered_step.get_all().sum(0)
        try:
            yield from original()
            return
        except _Counted as counted:
            counts = counted.counts
        torch.distributed.all_reduce(by_slot, group=_accumulator()._communication_group)
        ranks, location = live_ranks(), get_global_expert_location_metadata()
        self._round = asked = self._ask(
            ranks,
            lambda: self._model.in_cycle(location, self._nodes(location), counts, by_slot, ranks.live, after_fault),
        )
        verdicts = asked.wait() if after_fault else None
        while verdicts is None:
            yield
            if self._round is not asked or ElasticEPStateManager.is_scale_pending():
                return
            verdicts = asked.poll()
        if verdicts[0].own_balancer or verdicts[0].plan:
            self._decided = verdicts[0], counts
            yield from self._stalling(original())
            self._decided = None

    def is_needed(self, original: Callable[[Any], bool], utilization: float | None) -> bool:
        """The second run would judge by the few steps since the first."""
        return self._decided is not None or original(utilization)

    def locate(self, original: Callable[..., Any], logical_count: Any, *, broadcast_over_world: bool) -> Any:
        if self._decided is None and self._roll_call.is_complete(live_ranks()):
            raise _Counted(logical_count)
        if self._decided is not None:
            (verdict, logical_count), self._decided = self._decided, None
            if verdict.plan:
                self._changed_layers = verdict.plan.layers
                return self._location(verdict.plan)
        self._own_turn = True
        try:
            return original(logical_count, broadcast_over_world=broadcast_over_world)
        finally:
            self._own_turn = False

    def chunks(self, original: Callable[[], list[list[int]]]) -> list[list[int]]:
        """The layers to update after each forward pass."""
        layers, self._changed_layers = self._changed_layers, None
        if layers is None:
            return original()
        size = self._manager._rebalance_layers_per_chunk or len(layers)
        return [layers[first : first + size] for first in range(0, len(layers), size)]

    def plan_resize(self, original: Callable[..., Any], metadata: Any, logical_count: Any) -> Any:
        """Only rank 0 gets here, and SGLang shares what it returns."""
        if not self._own_turn:
            try:
                live = list(range(metadata.ep_size))
                cycle = self._model.in_cycle(metadata, self._nodes(metadata), logical_count, None, live, must_move=True)
                verdict = self._replica.verdict(self._replica.ask(cycle, Measured()))
            except Exception as error:
                verdict = self._replica.without_ballast(error)
            if verdict.plan:
                return metadata.physical_to_logical_map.new_tensor(verdict.plan.placement)
        return original(metadata, logical_count)

    def _ask(self, ranks: Ranks, describe: Callable[[], Cycle]) -> Round:
        return Round(ranks, [self._replica], self._meter, lambda: [describe()])

    def _nodes(self, location: Any) -> int:
        return self._roll_call.nodes(location.ep_size)

    def _location(self, plan: Plan) -> Any:
        current = get_global_expert_location_metadata()
        return expert_location(current, plan, self._manager._elastic_global_rank() % current.ep_size)

    def _stalling(self, rebalance: Iterator[object]) -> Iterator[None]:
        """Times each part of a rebalance, and not the forward passes between them."""
        while True:
            with self._meter.stall():
                is_done = next(rebalance, _DONE) is _DONE
            if is_done:
                return
            yield


def _accumulator() -> Any:
    return get_global_expert_distribution_recorder()._accumulator
