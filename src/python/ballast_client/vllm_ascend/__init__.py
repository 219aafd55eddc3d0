"""The plug-in that balances a live vllm-ascend, whose balancer is its own up to 0.23, and built on vLLM's in 0.35."""

import importlib.util
import logging

from ballast_client._plugin.hooks import Plugin, module_exists
from ballast_client.vllm import _NEEDS, _pass_variables_to_ray

_LOG = logging.getLogger("vllm.ballast")
_CONTEXT = "vllm_ascend.ascend_forward_context"
_EPLB = "vllm_ascend.eplb"
_UPDATOR_PLUGIN = Plugin(
    engine="vllm-ascend",
    version="0.23",
    log=_LOG,
    engine_module=f"{_EPLB}.eplb_updator",
    adapter_module="ballast_client.vllm_ascend._updator",
    needs={
        _CONTEXT: ["select_moe_comm_method"],
        f"{_EPLB}.eplb_updator:EplbUpdator": [
            "forward_before()",
            "forward_end(eplb_heat_collection_status)",
            "compute_and_set_moe_load()",
            "update_iteration()",
            "wakeup_eplb_worker()",
            "wakeup_eplb_worker_flag()",
            "warm_up_eplb()",
            "comm_group",
            "eplb_process",
            "multi_stage",
            "shared_dict",
        ],
        f"{_EPLB}.adaptor.vllm_adaptor:VllmEplbAdaptor": ["clear_all_moe_loads()", "log2phy_map_per_layer"],
        f"{_EPLB}.core.eplb_worker:EplbProcess": ["worker"],
        f"{_EPLB}.core.eplb_worker:EplbWorker": [
            "__init__(shared_dict, policy_type, enable_d2d, tp_size)",
            "global2local(placement, E_local)",
            "policy",
        ],
        f"{_EPLB}.core.policy.policy_abstract:EplbPolicy": ["rebalance_experts(current_expert_table, expert_workload)"],
    },
)
_STATE_PLUGIN = Plugin(
    engine="vllm-ascend",
    version="0.35",
    log=_LOG,
    engine_module="vllm_ascend.worker.v2.eplb",
    adapter_module="ballast_client.vllm_ascend._state",
    needs={
        **_NEEDS,
        _CONTEXT: ["select_moe_comm_method"],
        "vllm_ascend.worker.v2.eplb:AscendEPLBController": ["mode"],
        "vllm_ascend.distributed.eplb.eplb_state": ["refresh_model_routing_tables(model_state, layer_idx)"],
        "vllm_ascend.distributed.eplb.eplb_state:AscendEplbState": ["rearrange(is_profile, rank_mapping)"],
    },
)


def register() -> None:
    """The entry point in `vllm.general_plugins`."""
    if importlib.util.find_spec("vllm_ascend") is not None:
        _pass_variables_to_ray()
        (_UPDATOR_PLUGIN if module_exists(_UPDATOR_PLUGIN.engine_module) else _STATE_PLUGIN).register()
