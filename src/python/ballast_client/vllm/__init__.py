"""The plug-in that balances a live vLLM."""

import importlib.util
import logging

from ballast_client._plugin.hooks import Plugin

_EPLB = "vllm.distributed.eplb"
_PLUGIN = Plugin(
    engine="vLLM",
    version="0.35",
    log=logging.getLogger("vllm.ballast"),
    engine_module=f"{_EPLB}.eplb_state",
    adapter_module="ballast_client.vllm._balancer",
    needs={
        f"{_EPLB}.eplb_state:EplbState": [
            "rearrange(is_profile, rank_mapping, use_last_expert_load)",
            "_allreduce_list(tensor_list)",
            "expert_load_window_step",
            "expert_rearrangement_step",
            "expert_rearrangement_step_interval",
            "ft_reset_epoch",
            "model_states",
            "parallel_config",
            "policy",
        ],
        f"{_EPLB}.eplb_state:EplbModelState": [
            "expert_load_window",
            "last_expert_load",
            "model",
            "physical_to_logical_map",
        ],
        f"{_EPLB}.async_worker": [
            "run_rebalance_experts(model_state, eplb_state, physical_to_logical_map_cpu, stream)"
        ],
        f"{_EPLB}.policy:AbstractEplbPolicy": ["rebalance_experts(stats, old_global_expert_indices)"],
    },
)


def register() -> None:
    """The entry point in `vllm.general_plugins`."""
    # vllm-ascend has a balancer of its own in place of vLLM's, and so a plug-in of its own.
    if importlib.util.find_spec("vllm_ascend") is None:
        _PLUGIN.register()
