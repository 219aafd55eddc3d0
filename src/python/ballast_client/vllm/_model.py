"""One model that vLLM balances: its counts, weights and maps on this rank."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from vllm.distributed.eplb import rebalance_execute
from vllm.distributed.parallel_state import get_ep_group
from vllm.utils.gpu_sync_debug import gpu_sync_allowed

from ballast_client._plugin.cycle import Cycle, Loads
from ballast_client._plugin.deployment import Deployment, Dispatch, Tables
from ballast_client._plugin.loads import by_expert, loads_of, on_host, sample_of
from ballast_client._plugin.sampling import Sampler
from ballast_client._plugin.verdict import KEEP, Verdict
from ballast_client.vllm._deployment import common_facts


class Model:
    package = "vllm"

    def __init__(self, state: Any, config: Any) -> None:
        self.state = state
        self.layers: int = state.model.num_moe_layers
        self.verdict = KEEP
        self._config = config
        self._experts: int = state.model.num_logical_experts
        self._samples = False
        self._summed: list[Any] = []
        # This rank's row of Ballast's table, [layer][expert].
        self._table: Any = None

    @staticmethod
    def obstacle(controller: Any, config: Any) -> str | None:
        """Why nothing can be balanced in this engine."""
        if not config.parallel_config.enable_eplb:
            return "start the engine with --enable-expert-parallel and --enable-eplb"
        if controller.state is None or not controller.state.model_states:
            return f"the engine cannot move the experts of {config.model_config.architectures[0]}"
        if not getattr(config.parallel_config.eplb_config, "rebalance", True):
            return "--eplb-config has rebalance set to false"
        return None

    def at_start(self, ranks: int, nodes: int) -> Cycle:
        cycle = self._describe(ranks, nodes)
        return replace(cycle, deployment=replace(cycle.deployment, samples=self._can_sample()))

    def sum_loads(self, eplb_state: Any) -> None:
        """All ranks call this. Steps count back from the newest, as a rank that was idle is at another row."""
        window, newest = self.state.expert_load_window, eplb_state.expert_load_window_step - 1
        steps = torch.stack([window[(newest - back) % len(window)] for back in reversed(sample_of(len(window)))])
        self._summed = [eplb_state._allreduce_list([each])[0] for each in (window.sum(0), steps)]
        # A resize plans from this.
        self.state.last_expert_load = self._by_expert(self._summed[0]).contiguous()

    def in_cycle(self, ranks: int, nodes: int) -> Cycle:
        by_slot, steps = self._summed
        loads = loads_of(self.state.last_expert_load, self._by_expert(steps), by_slot, ranks, self._times_counted())
        return self._describe(ranks, nodes, loads)

    def in_resize(self, ranks: int, nodes: int) -> Cycle:
        loads = loads_of(self.state.last_expert_load, None, None, ranks, self._times_counted())
        return replace(self._describe(ranks, nodes, loads), must_move=True)

    def clear_loads(self) -> None:
        """An idle rank does not overwrite its window, and would send the same counts again."""
        self.state.expert_load_window.zero_()

    def adopt(self, verdict: Verdict, takes_table: bool) -> None:
        self.verdict = verdict
        table = verdict.plan.table if verdict.plan and takes_table else None
        if table is not None:
            self._table = torch.tensor(table[:, get_ep_group().rank_in_group], device="cpu").long()
        elif verdict.plan or verdict.own_balancer:
            self.drop_table()

    def layers_to_move(self) -> list[int]:
        if self.verdict.plan is None:
            return []
        return [*map(int, (self.verdict.plan.placement != self._held().numpy()).any(1).nonzero()[0])]

    def move_now(self) -> None:
        """vLLM's synchronous exchange of weights, for the layers that change."""
        assert self.verdict.plan is not None
        state, group, held = self.state, get_ep_group().device_group, self._held()
        new = held.new_tensor(self.verdict.plan.placement)
        for layer in self.layers_to_move():
            weights, buffer = state.model.expert_weights[layer], state.expert_buffer
            received = rebalance_execute.transfer_layer(
                held[layer], new[layer], weights, buffer, group, state.communicator, layer_idx=layer
            )
            rebalance_execute.move_from_buffer(weights, buffer, received, new[layer].numpy(), group.rank())
        state._commit_eplb_maps(new)
        self._maps_changed()

    def install_table(self) -> None:
        """vLLM's kernel chooses among the first `logical_replica_count` copies, so one copy is left to it."""
        if self._table is None:
            return
        # A rearrangement that a fault cut short has left another placement than the table's.
        if (self._held().gather(1, self._table) != torch.arange(self._experts, device="cpu")).any():
            self.drop_table()
            return
        with gpu_sync_allowed():
            self.state.logical_to_physical_map[..., 0].copy_(self._table)
        self.state.logical_replica_count.fill_(1)
        self._maps_changed()

    def drop_table(self) -> None:
        if self._table is not None:
            self._table = None
            self.state._commit_eplb_maps(self._held())
            self._maps_changed()

    def sample_routing(self) -> Sampler | None:
        if not self._can_sample():
            return None
        layers = self.state.model.moe_layers
        sampler = Sampler(self.layers, layers[0].moe_config.experts_per_token, self.state.expert_load_pass.device)
        for number, layer in enumerate(layers):
            _capture_always(layer.router, functools.partial(sampler.capture, number))
        self._samples = True
        self._change_compile_key()
        return sampler

    def _change_compile_key(self) -> None:
        """Code that was compiled without the hook must not come from the cache."""
        if isinstance(self._config.additional_config, dict):
            self._config.additional_config["ballast_samples_routing"] = True

    def _maps_changed(self) -> None:
        """vLLM's kernel reads the maps themselves."""

    def _exchange(self) -> tuple[str, Tables]:
        """The backend, and whether ranks may have tables of their own."""
        layer = self.state.model.moe_layers[0]
        parallel = getattr(getattr(layer, "moe_config", None), "moe_parallel_config", None)
        if parallel is not None and not (parallel.use_all2all_kernels or parallel.use_passthrough_all2all):
            return "none", "EQUAL"
        gathers_before_routing = getattr(layer, "do_naive_dispatch_combine", True)
        routes_own_tokens = parallel and parallel.pcp_size == 1 and self._times_counted() == 1
        tables: Tables = "PER_RANK" if routes_own_tokens and not gathers_before_routing else "EQUAL"
        return self._config.parallel_config.all2all_backend, tables

    def _dispatch(self, backend: str) -> Dispatch:
        """vLLM hashes a token's place among those that a rank routes, which is even if that is all of them."""
        return "EVEN" if backend == "none" else "HASH"

    def _times_counted(self) -> int:
        """Tensor-parallel ranks route the same tokens, unless they share out the sequence."""
        sizes = getattr(self.state.model.moe_layers[0], "moe_config", None)
        is_shared_out = getattr(sizes, "is_sequence_parallel", False)
        return 1 if is_shared_out else int(self._config.parallel_config.tensor_parallel_size)

    def _can_sample(self) -> bool:
        return all(
            hasattr(getattr(layer, "router", None), "capture_fn") and hasattr(layer, "moe_config")
            for layer in self.state.model.moe_layers
        )

    def _describe(self, ranks: int, nodes: int, loads: Loads | None = None) -> Cycle:
        model = self.state.model
        expert = [weights[0] for weights in model.expert_weights[0]]
        backend, tables = self._exchange()
        facts = common_facts(self.package, self._config, model.moe_layers[0], expert)
        dispatch = self._dispatch(backend)
        deployment = Deployment(**facts, backend=backend, dispatch=dispatch, tables=tables, samples=self._samples)
        placement = on_host(self.state.physical_to_logical_map)
        return Cycle(deployment, placement, self._experts, ranks, model.num_local_physical_experts, nodes, loads)

    def _by_expert(self, by_slot: Any) -> Any:
        return by_expert(by_slot, self.state.physical_to_logical_map, self._experts)

    def _held(self) -> Any:
        with gpu_sync_allowed():
            return self.state.physical_to_logical_map.to("cpu", copy=True)


def _capture_always(router: Any, capture: Callable[[Any], None]) -> None:
    """A router has one hook, which vLLM sets later if it is to return routed experts."""

    def set_capture_fn(engines: Callable[[Any], None] | None) -> None:
        def both(experts: Any) -> None:
            capture(experts)
            if engines:
                engines(experts)

        router.capture_fn = both

    set_capture_fn(router.capture_fn)
    router.set_capture_fn = set_capture_fn
