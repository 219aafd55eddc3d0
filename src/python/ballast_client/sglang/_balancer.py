"""Runs SGLang's rebalance twice: as far as its counts, to ask Ballast, and in full once there is a verdict."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from sglang.srt.distributed.utils import get_global_tcp_store
from sglang.srt.elastic_ep.elastic_ep import ElasticEPStateManager, live_cohort_ranks
from sglang.srt.eplb.eplb_manager import EPLBManager
from sglang.srt.eplb.expert_distribution import get_global_expert_distribution_recorder
from sglang.srt.eplb.expert_location import _prefer_same_node_experts, get_global_expert_location_metadata
from sglang.srt.runtime_context import get_exec, get_parallel

from ballast_client._plugin.cycle import EMPTY, KEEP, Cycle, Verdict, sample_of
from ballast_client._plugin.hooks import wrap
from ballast_client._plugin.ranks import Ranks, RollCall, Round
from ballast_client._plugin.replica import Replica
from ballast_client._plugin.settings import Settings
from ballast_client.sglang import _PLUGIN
from ballast_client.sglang._location import expert_location

log = _PLUGIN.log


def attach(settings: Settings) -> None:
    def hook(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(original: Callable[..., Any], manager: Any, *args: Any, **kwargs: Any) -> Any:
            if not hasattr(manager, "ballast"):
                manager.ballast = Balancer(manager, settings)
            return method(manager.ballast, original.__get__(manager), *args, **kwargs)

        return call

    wrap(EPLBManager, "on_forward_pass_end", hook(Balancer.end_forward_pass))
    wrap(EPLBManager, "rebalance", hook(Balancer.rebalance))
    wrap(EPLBManager, "_compute_expert_location_metadata", hook(Balancer.locate))
    wrap(EPLBManager, "_scaled_p2l", hook(Balancer.plan_resize))


class _Counted(Exception):
    """Leaves SGLang's rebalance at the point where it has its counts and would plan."""

    def __init__(self, counts: Any) -> None:
        self.counts = counts


class Balancer:
    """The plug-in's part of one `EPLBManager`."""

    def __init__(self, manager: Any, settings: Settings) -> None:
        self._manager = manager
        self._replica = Replica(settings, settings.job, log)
        self._roll_call = RollCall(log)
        self._round: Round | None = None
        self._decided: tuple[Verdict, Any] | None = None
        self._in_forward_pass = False
        self._own_turn = False
        self._supported = get_parallel().pp_size == 1
        if not self._supported:
            log.warning("Ballast's plug-in is off, and SGLang balances by itself: it does not handle pipeline stages")
        if isinstance(ranks := _live_ranks(), _ElasticRanks):
            # It may hold what was sent to the process that had this rank before.
            ranks.empty_own_inbox()

    def end_forward_pass(self, original: Callable[[], None]) -> None:
        self._in_forward_pass = True
        try:
            original()
        finally:
            self._in_forward_pass = False

    def rebalance(self, original: Callable[[], Iterator[None]]) -> Iterator[None]:
        """SGLang resumes this at the end of each forward pass. After a fault it runs another to its end at once."""
        self._round = self._decided = None
        after_fault = not self._in_forward_pass
        slot_loads = _slot_loads()
        try:
            yield from original()
            return
        except _Counted as counted:
            counts = counted.counts
        torch.distributed.all_reduce(slot_loads, group=_accumulator()._communication_group)
        ranks, current = _live_ranks(), get_global_expert_location_metadata()
        self._round = asked = Round(
            ranks, [self._replica], lambda: [self._describe(current, counts, ranks.live, slot_loads, after_fault)]
        )
        verdicts = asked.wait() if after_fault else None
        while verdicts is None:
            yield
            if self._round is not asked or ElasticEPStateManager.is_scale_pending():
                return
            verdicts = asked.poll()
        if verdicts[0] != KEEP:
            self._decided = verdicts[0], counts
            yield from original()

    def locate(self, original: Callable[..., Any], logical_count: Any, *, broadcast_over_world: bool) -> Any:
        if self._decided is None and self._supported and self._roll_call.is_complete(_live_ranks()):
            raise _Counted(logical_count)
        if self._decided is not None:
            (verdict, logical_count), self._decided = self._decided, None
            if not verdict.own_balancer:
                current = get_global_expert_location_metadata()
                return expert_location(current, verdict, self._manager._elastic_global_rank() % current.ep_size)
        self._own_turn = True
        try:
            return original(logical_count, broadcast_over_world=broadcast_over_world)
        finally:
            self._own_turn = False

    def plan_resize(self, original: Callable[..., Any], metadata: Any, logical_count: Any) -> Any:
        """Only rank 0 gets here, and SGLang shares what it returns."""
        if self._supported and not self._own_turn:
            cycle = self._describe(metadata, logical_count, list(range(metadata.ep_size)), None, must_move=True)
            placement = self._replica.verdict(self._replica.ask(cycle)).placement
            if placement is not None:
                return metadata.physical_to_logical_map.new_tensor(placement)
        return original(metadata, logical_count)

    def _describe(self, location: Any, counts: Any, live: list[int], slot_loads: Any, must_move: bool) -> Cycle:
        ranks, layers = location.ep_size, location.num_layers
        weights = self._manager._get_model().routed_experts_weights_of_layer
        dead = [rank for rank in range(ranks) if rank not in live]
        placement = location.physical_to_logical_map.cpu().long().numpy().copy()
        placement.reshape(layers, ranks, -1)[:, dead] = EMPTY
        busy_steps = counts.flatten(1).any(1).nonzero().flatten()
        nodes = get_parallel().nnodes
        is_static = get_exec().moe.ep_dispatch_algorithm == "static"
        return Cycle(
            placement,
            counts.sum(0).cpu().numpy(),
            ranks=ranks,
            slots_per_rank=location.num_local_physical_experts,
            nodes=nodes if _prefer_same_node_experts() and ranks % nodes == 0 else 1,
            dispatch="NEAREST" if is_static else "EVEN",
            expert_bytes=sum(weight[0].nbytes for weight in next(iter(weights.values()))),
            steps=counts[busy_steps[sample_of(len(busy_steps))]].cpu().numpy(),
            rank_loads=None if slot_loads is None else slot_loads.view(layers, ranks, -1).sum(2).cpu().numpy(),
            dense_layers=[layer for layer in range(layers) if layer not in weights],
            dead_ranks=dead,
            wants_routes=is_static,
            must_move=must_move or _sends_to(dead, location, list(weights)),
        )


class _ElasticRanks(Ranks):
    """Talks through the store, as SGLang does here: a process group still counts the ranks that have left."""

    def store(self) -> Any:
        return get_global_tcp_store()

    def share(self, message: bytes) -> bytes:
        """A forward pass or SGLang's sum of the counts lies between two messages, so none overwrites an unread one."""
        store = self.store()
        if not self.leads:
            message = bytes(store.get(_inbox(self.rank)))
            store.delete_key(_inbox(self.rank))
            return message
        # Not `multi_set`: if it arrives in pieces, the store sets its first keys again, even after they were read.
        for rank in self.live[1:]:
            store.set(_inbox(rank), message)
        return message

    def empty_own_inbox(self) -> None:
        self.store().delete_key(_inbox(self.rank))


def _inbox(rank: int) -> str:
    return f"ballast/inbox/{rank}"


def _live_ranks() -> Ranks:
    rank, live = torch.distributed.get_rank(), live_cohort_ranks()
    if ElasticEPStateManager.instance() is not None and get_global_tcp_store() is not None:
        return _ElasticRanks(None, rank, live)
    return Ranks(get_parallel().world_group.cpu_group, rank, live)


def _sends_to(ranks: list[int], location: Any, layers: list[int]) -> bool:
    if not ranks:
        return False
    reached = location.logical_to_all_physical_map[layers].unique() // location.num_local_physical_experts
    return not set(reached.tolist()).isdisjoint(ranks)


def _accumulator() -> Any:
    return get_global_expert_distribution_recorder()._accumulator


def _slot_loads() -> Any:
    """This rank's counts by `[layer][slot]`. They must be read before SGLang takes its own, which clears them."""
    return _accumulator()._global_physical_count_of_buffered_step.get_all().sum(0)
