"""The plug-in that balances a live vllm-ascend."""

import importlib.util
import logging

from ballast_client._plugin.hooks import Plugin

_EPLB = "vllm_ascend.eplb"
_PLUGIN = Plugin(
    engine="vllm-ascend",
    version="0.23",
    log=logging.getLogger("vllm.ballast"),
    engine_module=f"{_EPLB}.eplb_updator",
    adapter_module="ballast_client.vllm_ascend._balancer",
    needs={
        f"{_EPLB}.eplb_updator:EplbUpdator": [
            "forward_end(eplb_heat_collection_status)",
            "compute_and_set_moe_load()",
            "update_iteration()",
            "wakeup_eplb_worker()",
            "wakeup_eplb_worker_flag()",
            "comm_group",
            "eplb_process",
            "multi_stage",
            "shared_dict",
        ],
        f"{_EPLB}.core.eplb_worker:EplbProcess": ["worker"],
        f"{_EPLB}.core.eplb_worker:EplbWorker": [
            "__init__(shared_dict, policy_type, enable_d2d, tp_size)",
            "global2local(placement, E_local)",
            "policy",
        ],
        f"{_EPLB}.core.policy.policy_abstract:EplbPolicy": ["rebalance_experts(current_expert_table, expert_workload)"],
    },
)


def register() -> None:
    """The entry point in `vllm.general_plugins`."""
    if importlib.util.find_spec("vllm_ascend") is not None:
        _PLUGIN.register()
