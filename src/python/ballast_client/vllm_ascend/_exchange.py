"""How vllm-ascend exchanges tokens, which it chooses anew for the size of each batch."""

from typing import Any

from vllm_ascend.ascend_forward_context import select_moe_comm_method

from ballast_client._plugin.deployment import Tables


def exchange(config: Any, is_hierarchical: bool) -> tuple[str, Tables]:
    """The backend of a usual step, and whether ranks may have tables of their own."""
    for_decode, for_prefill = (
        select_moe_comm_method(tokens, config).name.lower()
        for tokens in (1, config.scheduler_config.max_num_batched_tokens)
    )
    backend = for_prefill if getattr(config.kv_transfer_config, "kv_role", None) == "kv_producer" else for_decode
    # An all-gather gives every rank every token, and one table serves all sizes of batch.
    tables: Tables = "EQUAL" if "allgather" in (for_decode, for_prefill) else "PER_RANK"
    return "mc2_hierarchy" if backend == "mc2" and is_hierarchical else backend, tables
