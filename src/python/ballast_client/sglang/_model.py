"""Reads the model, its deployment and its batches from SGLang."""

import functools
import importlib.metadata
from dataclasses import replace
from typing import Any

import torch
from sglang.srt.runtime_context import get_disagg, get_exec, get_parallel, get_serving
from sglang.srt.state_capturer.routed_experts import get_global_experts_capturer, set_global_experts_capturer

from ballast_client._plugin.cycle import EMPTY, Cycle
from ballast_client._plugin.deployment import Deployment, Dispatch, Phase, Tables, model_name, router_groups
from ballast_client._plugin.devices import device_name
from ballast_client._plugin.hooks import wrap
from ballast_client._plugin.loads import loads_of, on_host, sample_of
from ballast_client._plugin.meter import Batch
from ballast_client._plugin.sampling import Sampler

_PHASE_OF_MODE: dict[str, Phase] = {"prefill": "PREFILL", "decode": "DECODE"}


class Model:
    def __init__(self, runner: Any) -> None:
        self._runner = runner
        self._samples = False

    def at_start(self, location: Any, nodes: int) -> Cycle:
        return self._describe(location, nodes, samples=self._deployment.picks is not None)

    def in_cycle(self, location: Any, nodes: int, counts: Any, by_slot: Any, live: list[int], must_move: bool) -> Cycle:
        """`counts` are `[step][layer][expert]`, and `by_slot` is `[layer][slot]` or None."""
        cycle = self._describe(location, nodes, self._samples)
        dead = [rank for rank in range(cycle.ranks) if rank not in live]
        cycle.placement.reshape(len(cycle.placement), cycle.ranks, -1)[:, dead] = EMPTY
        busy_steps = counts.flatten(1).any(1).nonzero().flatten()
        steps = counts[busy_steps[sample_of(len(busy_steps))]]
        loads = loads_of(counts.sum(0), steps, by_slot, cycle.ranks, len(live) if _ranks_route_alike() else 1)
        must_move = must_move or _sends_to(dead, location, list(self._weights))
        return replace(cycle, loads=loads, dead_ranks=dead, must_move=must_move)

    def sample_routing(self) -> Sampler | None:
        picks = self._sizes()["picks"]
        if picks is None:
            return None
        sampler = Sampler(len(self._weights), picks, torch.device(self._runner.device))
        rows = {layer: row for row, layer in enumerate(sorted(self._weights))}

        def capture(original: Any, layer_id: int, topk_indices: Any) -> None:
            if layer_id in rows:
                sampler.capture(rows[layer_id], topk_indices)
            original(layer_id=layer_id, topk_indices=topk_indices)

        if get_global_experts_capturer() is None:
            set_global_experts_capturer(_IdleCapturer())
        wrap(get_global_experts_capturer(), "capture", capture)
        self._samples = True
        return sampler

    def _describe(self, location: Any, nodes: int, samples: bool) -> Cycle:
        return Cycle(
            replace(self._deployment, samples=samples),
            on_host(location.physical_to_logical_map),
            location.num_logical_experts,
            location.ep_size,
            location.num_local_physical_experts,
            nodes,
            dense_layers=sorted(set(range(location.num_layers)) - set(self._weights)),
        )

    @property
    def _weights(self) -> dict[int, list[Any]]:
        """Some models have a lazy value here, which is not a whole mapping."""
        return dict(self._runner.model.routed_experts_weights_of_layer.items())

    @functools.cached_property
    def _deployment(self) -> Deployment:
        moe, tensors = get_exec().moe, next(iter(self._weights.values()))
        tables: Tables | None = "EQUAL" if _ranks_route_alike() else "PER_RANK"
        return Deployment(
            engine=f"sglang {importlib.metadata.version('sglang')}",
            model=model_name(self._runner.model_config.hf_config.architectures[0], get_serving().served_model_name),
            phase=_PHASE_OF_MODE.get(get_disagg().disaggregation_mode, "MIXED"),
            hardware=device_name(tensors[0].device),
            backend=_backend(moe),
            expert_bytes=sum(tensor[0].nbytes for tensor in tensors),
            dispatch=_dispatch(moe),
            # The others choose among copies by themselves.
            tables=tables if moe.ep_dispatch_algorithm in ("static", "dynamic") else None,
            samples=False,
            **self._sizes(),
            **router_groups(self._runner.model_config.hf_text_config),
        )

    def _sizes(self) -> dict[str, Any]:
        configs = (getattr(module, "moe_runner_config", None) for module in self._runner.model.modules())
        config = next((each for each in configs if getattr(each, "top_k", None)), None)
        if config is None:
            return {"hidden": None, "expert_width": None, "picks": None}
        picks = config.top_k - (config.num_fused_shared_experts or 0)
        return {"hidden": config.hidden_size, "expert_width": config.intermediate_size_per_partition, "picks": picks}


class _IdleCapturer:
    """Makes routers call `capture`. SGLang's own would also add an all-gather to each layer, and a large cache."""

    has_host_cache = False

    def capture(self, layer_id: int, topk_indices: Any) -> None:
        pass

    def on_forward_end(self, **_: Any) -> None:
        pass


def batch_of(forward_batch: Any) -> Batch:
    mode = forward_batch.forward_mode
    own = 0 if mode.is_idle() or forward_batch.input_ids is None else len(forward_batch.input_ids)
    # With data-parallel attention this has every rank's tokens, or only its own if the ranks need not know more.
    known = forward_batch.global_num_tokens_cpu or [own]
    is_prefill = forward_batch.is_extend_in_batch or mode.is_extend_without_speculative()
    return Batch("PREFILL" if is_prefill else "DECODE", sum(known) * get_parallel().attn_dp_size // len(known), own)


def _backend(moe: Any) -> str:
    if moe.moe_a2a_backend == "deepep" and moe.deepep_mode != "auto":
        return f"deepep_{moe.deepep_mode}"
    if moe.moe_a2a_backend == "deepep_v2":
        return f"deepep_v2_{moe.deepep_v2_mode}"
    if moe.moe_a2a_backend == "mori" and moe.deepep_mode != "normal":
        return "mori_async_ll"
    return str(moe.moe_a2a_backend)


def _dispatch(moe: Any) -> Dispatch:
    if moe.ep_dispatch_algorithm == "static":
        return "NEAREST"
    # `lp` is no rule that Ballast knows, and aims at an even result.
    return "EVEN" if _ranks_route_alike() or moe.ep_dispatch_algorithm == "lp" else "RANDOM"


def _ranks_route_alike() -> bool:
    return bool(get_exec().moe.moe_a2a_backend == "none")


def _sends_to(ranks: list[int], location: Any, layers: list[int]) -> bool:
    if not ranks:
        return False
    reached = location.logical_to_all_physical_map[layers].unique() // location.num_local_physical_experts
    return not set(reached.tolist()).isdisjoint(ranks)
