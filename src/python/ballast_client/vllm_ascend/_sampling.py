"""Samples routing in vllm-ascend 0.23, at the one call that the kernels of every quantization pass through."""

import pkgutil
from collections.abc import Callable
from typing import Any

from ballast_client._plugin.cycle import EMPTY
from ballast_client._plugin.hooks import require, wrap
from ballast_client._plugin.sampling import Sampler

_MOE = "vllm_ascend.ops.fused_moe"
_EXCHANGES = [f"{_MOE}.moe_comm_method:{name}" for name in ("MoECommMethod", "FusedMC2CommImpl")]
_NEEDS = {
    **{exchange: ["fused_experts(fused_experts_input)"] for exchange in _EXCHANGES},
    f"{_MOE}.moe_stage_contracts:MoEFusedExpertsInput": ["routing", "topk_ids"],
    f"{_MOE}.moe_stage_params:MoERoutingParams": ["log2phy", "mc2_mask"],
}


def sample_routing(adaptor: Any, device: Any) -> Sampler:
    """Call it once the model has loaded, as the engine imports these modules in an order of its own."""
    require(_NEEDS)
    # The call does not name its layer, but brings that layer's own dispatch table.
    layer_of = {id(table): layer for layer, table in adaptor.log2phy_map_per_layer.items() if table is not None}
    sampler = Sampler(len(adaptor.moe_layers), adaptor.moe_layers[0].moe_config.experts_per_token, device)

    def capture(original: Callable[..., Any], exchange: Any, fused_experts_input: Any) -> Any:
        experts, routing = fused_experts_input.topk_ids, fused_experts_input.routing
        if (layer := layer_of.get(id(routing.log2phy))) is not None:
            # MC2 pads a batch, and marks the tokens that are real.
            is_real = routing.mc2_mask
            is_padded = is_real is not None and is_real.shape == experts.shape[:1]
            sampler.capture(layer, experts.masked_fill(~is_real[:, None], EMPTY) if is_padded else experts)
        return original(exchange, fused_experts_input)

    for exchange in _EXCHANGES:
        wrap(pkgutil.resolve_name(exchange), "fused_experts", capture)
    return sampler
