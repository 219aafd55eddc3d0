"""Expert balancing for a Hugging Face model that was loaded with `DistributedConfig(ep_size=...)`."""

import functools
import itertools
import re
from typing import Any

import torch

from ballast_client.client import BallastError, Client, Refused, job_path
from ballast_client.experts import Layer
from ballast_client.torch_experts import TorchExperts
from ballast_client.torch_experts._optimizers import Optimizers
from ballast_client.torch_experts._shards import local


def balance(model: Any, optimizer: Any, job: str, *, client: Client | None = None, **options: Any) -> TorchExperts:
    """Balances the experts from now on, after steps of the optimiser. It declares the job, unless somebody has.

    The model has no spare slots, so gradients and their norm are as without balancing. Before a `state_dict` is taken
    or loaded, the experts return to their own places, so checkpoints are ordinary ones, and all ranks must make those
    calls. `options` go to `TorchExperts`.
    """
    client, modules = client or Client(), _expert_modules(model)
    first = next(iter(modules.values()))
    weight = next(first.parameters())
    group, expert_count = weight.device_mesh.get_group("ep"), len(weight)
    layer_count = model.config.get_text_config().num_hidden_layers
    _declare(
        client, job, {"layers": layer_count, "experts": expert_count, "ranks": group.size(), "slots": expert_count}
    )

    weights = [list(modules[index].parameters()) if index in modules else [] for index in range(layer_count)]
    experts = TorchExperts(client, job, weights, optimizer, group=group, **options)
    experts.start(unmoved=True)
    routing = _Routing(experts, torch.zeros(layer_count, expert_count, dtype=torch.long, device=local(weight).device))

    def reset_placement(*_: object) -> None:
        experts.reset_placement()

    optimizers = Optimizers(optimizer).innermost
    optimizers[-1].register_step_post_hook(routing.end_step)
    for index, module in modules.items():
        module.register_forward_pre_hook(functools.partial(routing.to_slots, index), with_kwargs=True)
    for owner in (*modules.values(), *optimizers):
        owner.register_state_dict_pre_hook(reset_placement)
        owner.register_load_state_dict_pre_hook(reset_placement)
    return experts


class _Routing:
    """Counts the routers' choices, and turns their experts into slots, which transformers sends the tokens to."""

    def __init__(self, experts: TorchExperts, counts: torch.Tensor) -> None:
        self._experts, self._counts = experts, counts
        self._steps = itertools.count()
        self._maps: dict[int, tuple[Layer, torch.Tensor]] = {}

    def to_slots(self, index: int, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        inputs = dict(zip(("hidden_states", "top_k_index", "top_k_weights"), args, strict=False)) | kwargs
        chosen, layer = inputs["top_k_index"], self._experts.layers[index]
        if module.training:
            picks = chosen.flatten().long()
            self._counts[index].scatter_add_(0, picks, torch.ones_like(picks))
        if index not in self._maps or self._maps[index][0] is not layer:
            self._maps[index] = layer, chosen.new_tensor([slot for [slot] in layer.expert_slots])
        return (), inputs | {"top_k_index": self._maps[index][1][chosen]}

    def end_step(self, *_: object) -> None:
        self._experts.report(self._counts)
        self._counts.zero_()
        self._experts.step(next(self._steps))


def _expert_modules(model: Any) -> dict[int, Any]:
    """By the number of their layer."""
    named = [(name, each) for name, each in model.named_modules() if getattr(each, "_is_expert_parallel", False)]
    if not named:
        raise BallastError(
            "the model's experts are not spread over ranks; "
            "load it with from_pretrained(..., distributed_config=DistributedConfig(fsdp_size=N, ep_size=N))"
        )
    modules = {int(number[1]): each for name, each in named if (number := re.search(r"\.(\d+)\.", name))}
    if len(modules) < len(named):
        raise BallastError("the model has several stacks of expert layers; give their weights to TorchExperts yourself")
    return modules


def _declare(client: Client, job: str, shape: dict[str, int]) -> None:
    try:
        declared = client.call("GET", job_path(job, "experts"))
    except Refused as refusal:
        if refusal.status != 404:
            raise
        declared = client.call("PUT", job_path(job, "experts"), shape)
    if any(declared["settings"][name] != value for name, value in shape.items()):
        raise BallastError(f"job {job} has another shape than this model's, {shape}; name a new job")
