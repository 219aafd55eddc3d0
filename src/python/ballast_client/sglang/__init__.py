"""The plug-in that balances a live SGLang."""

import logging

from ballast_client._plugin.hooks import Plugin

_EPLB = "sglang.srt.eplb"
_RUNNER = "sglang.srt.model_executor.model_runner"
_PLUGIN = Plugin(
    engine="SGLang",
    version="1.0",
    log=logging.getLogger("sglang.ballast"),
    engine_module=_RUNNER,
    adapter_module="ballast_client.sglang._hooks",
    needs={
        f"{_RUNNER}:ModelRunner": [
            "maybe_init_eplb_manager()",
            "init_routed_experts_capturer()",
            "_forward_raw(forward_batch, pp_proxy_tensors)",
        ],
        f"{_EPLB}.eplb_manager:EPLBManager": [
            "on_forward_pass_end()",
            "rebalance()",
            "_check_rebalance_needed(average_utilization_rate_over_window)",
            "_compute_expert_location_metadata(logical_count, broadcast_over_world)",
            "_compute_update_layer_ids_chunks()",
            "_elastic_global_rank()",
            "_rebalance_layers_per_chunk",
            "_scaled_p2l(metadata, logical_count)",
            "_update_chunk(metadata, layer_ids, init_lplb_solvers, flat)",
        ],
        f"{_EPLB}.expert_location:ExpertLocationMetadata": [
            "_init_raw(ep_size, physical_to_logical_map, logical_to_all_physical_map, physical_capacity, moe_ep_rank)",
            "ep_size",
            "logical_to_all_physical_map",
            "logical_to_rank_dispatch_physical_map",
            "num_local_physical_experts",
            "num_logical_experts",
            "physical_to_logical_map",
        ],
        f"{_EPLB}.expert_distribution:_ExpertDistributionRecorderReal": ["_accumulator"],
        f"{_EPLB}.expert_distribution:_Accumulator": ["_communication_group"],
        f"{_EPLB}.expert_distribution:_StatAccumulator": ["_global_physical_count_of_buffered_step"],
        "sglang.srt.elastic_ep.elastic_ep": ["live_cohort_ranks()"],
    },
)


def register() -> None:
    """The entry point in `sglang.srt.plugins`."""
    _PLUGIN.register()
