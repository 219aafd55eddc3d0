"""Reads a deployment from vLLM's configuration, which vllm-ascend has too."""

import functools
import importlib.metadata
from collections.abc import Sequence
from typing import Any

from ballast_client._plugin.deployment import Phase, model_name, router_groups
from ballast_client._plugin.devices import device_name

_version = functools.cache(importlib.metadata.version)
_PHASE_OF_ROLE: dict[str | None, Phase] = {"kv_producer": "PREFILL", "kv_consumer": "DECODE"}


def common_facts(package: str, config: Any, layer: Any, expert: Sequence[Any]) -> dict[str, Any]:
    """Most fields of a `Deployment`. `layer` is one with experts, and `expert` the tensors of one of those."""
    # Some models have a layer of their own, with no such configuration.
    sizes = getattr(layer, "moe_config", None)
    return {
        "engine": f"{package} {_version(package)}",
        "model": model_name(config.model_config.architectures[0], config.model_config.served_model_name),
        "phase": _PHASE_OF_ROLE.get(getattr(config.kv_transfer_config, "kv_role", None), "MIXED"),
        "hardware": device_name(expert[0].device),
        "hidden": getattr(sizes, "hidden_dim", None),
        "expert_width": getattr(sizes, "intermediate_size_per_partition", None),
        "expert_bytes": sum(tensor.nbytes for tensor in expert),
        "picks": getattr(sizes, "experts_per_token", None),
        **router_groups(config.model_config.hf_text_config),
    }


def may_move_at_start(config: Any) -> bool:
    """A user's own starting placement stands. Weights that are sent in later would be put where the engine began."""
    return not (
        getattr(config.parallel_config.eplb_config, "initial_placement", None)
        or config.load_config.load_format == "dummy"
        or getattr(config, "weight_transfer_config", None)
    )
