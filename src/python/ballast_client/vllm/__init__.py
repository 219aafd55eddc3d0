"""The plug-in that balances a live vLLM."""

import importlib.util
import logging
import os

from ballast_client._plugin.hooks import Plugin

_EPLB = "vllm.distributed.eplb"
# What vllm-ascend's newer balancer, which is built on vLLM's, needs too.
_NEEDS = {
    "vllm.v1.worker.gpu.model_runner": ["dispatch_cg_and_sync_dp"],
    "vllm.v1.worker.gpu.eplb_utils:EPLBController": [
        "maybe_start_async_loop(eplb_models_added, load_dummy_weights)",
        "prepare_forward(model_config, num_unpadded_tokens, ubatch_slices)",
        "step(is_dummy, is_profile)",
        "state",
        "suppressed",
    ],
    f"{_EPLB}.eplb_state:EplbState": [
        "rearrange(is_profile, rank_mapping, use_last_expert_load)",
        "_all_ranks_result_ready(model_state)",
        "_allreduce_list(tensor_list)",
        "_async_rearrangement_in_progress()",
        "expert_load_window_step",
        "expert_rearrangement_step",
        "expert_rearrangement_step_interval",
        "ft_reset_epoch",
        "is_async",
        "model_states",
        "parallel_config",
        "policy",
        "rearrange_event",
    ],
    f"{_EPLB}.eplb_state:EplbModelState": [
        "_commit_eplb_maps(new_physical_to_logical_map)",
        "_move_to_workspace(ep_rank)",
        "communicator",
        "expert_buffer",
        "expert_load_window",
        "last_expert_load",
        "logical_replica_count",
        "logical_to_physical_map",
        "model",
        "num_committed_layers",
        "physical_to_logical_map",
        "rebalanced",
    ],
    f"{_EPLB}.rebalance_execute": [
        "move_from_buffer(expert_weights, expert_weights_buffers, transfer_metadata, new_indices, ep_rank)",
        "transfer_layer",
    ],
    f"{_EPLB}.async_worker": ["run_rebalance_experts(model_state, eplb_state, physical_to_logical_map_cpu, stream)"],
    f"{_EPLB}.policy:AbstractEplbPolicy": ["rebalance_experts(stats, old_global_expert_indices)"],
}
_PLUGIN = Plugin(
    engine="vLLM",
    version="0.36",
    log=logging.getLogger("vllm.ballast"),
    engine_module="vllm.v1.worker.gpu.model_runner",
    adapter_module="ballast_client.vllm._hooks",
    needs=_NEEDS,
)
_COPIED_BY_RAY = "VLLM_RAY_EXTRA_ENV_VAR_PREFIXES_TO_COPY"


def register() -> None:
    """The entry point in `vllm.general_plugins`."""
    # vllm-ascend has a balancer of its own in place of vLLM's, and so a plug-in of its own.
    if importlib.util.find_spec("vllm_ascend") is None:
        _pass_variables_to_ray()
        _PLUGIN.register()


def _pass_variables_to_ray() -> None:
    """vLLM gives the ranks that Ray starts only the variables whose prefixes it knows."""
    prefixes = [each for each in os.environ.get(_COPIED_BY_RAY, "").split(",") if each]
    if os.environ.get("BALLAST_JOB") and "BALLAST_" not in prefixes:
        os.environ[_COPIED_BY_RAY] = ",".join([*prefixes, "BALLAST_"])
