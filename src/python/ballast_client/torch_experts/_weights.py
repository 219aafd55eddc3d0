"""The tensors that make up a rank's experts: weights, master weights, optimiser state and gradients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

from ballast_client.client import BallastError
from ballast_client.torch_experts._optimizers import Optimizers, parameters_of
from ballast_client.torch_experts._shards import Group, local, mesh_axes, slot_count, slot_sharers

ByLayer = Sequence[Sequence[torch.Tensor]]


def gradient_of(tensor: torch.Tensor) -> torch.Tensor | None:
    """Megatron keeps it in `main_grad`."""
    return getattr(tensor, "main_grad", tensor.grad)


def ensure_gradient(tensor: torch.Tensor) -> torch.Tensor:
    """A rank whose experts got no tokens has none."""
    if gradient_of(tensor) is None:
        tensor.grad = torch.zeros_like(tensor)
    return gradient_of(tensor)


@dataclass(frozen=True, eq=False)
class Weight:
    value: torch.Tensor
    master: torch.Tensor | None

    @property
    def stepped(self) -> torch.Tensor:
        """The tensor that the optimiser knows."""
        return self.value if self.master is None else self.master

    @property
    def parameters(self) -> list[torch.Tensor]:
        return [self.value] if self.master is None else [self.value, self.master]

    def gradient(self) -> torch.Tensor:
        """The model's, unless it has been handed to the master already."""
        handed_over = gradient_of(self.value) is None and gradient_of(self.stepped) is not None
        return ensure_gradient(self.stepped if handed_over else self.value)


class ExpertWeights:
    def __init__(self, weights: ByLayer, masters: ByLayer | None, optimizer: Any) -> None:
        if masters is not None and [len(each) for each in masters] != [len(each) for each in weights]:
            raise ValueError("masters must list one tensor for each in weights, layer by layer")
        self.layer_count = len(weights)
        self.layers = {
            index: [Weight(value, masters[index][n] if masters else None) for n, value in enumerate(values)]
            for index, values in enumerate(weights)
            if len(values)
        }
        """Only the layers that have weights on this rank."""
        self.optimizers = Optimizers(optimizer)

    def tensors(self, index: int) -> list[tuple[str, torch.Tensor, torch.dtype]]:
        """All that moves with an expert, each with a name for messages and the type that the model computes it in."""
        found = []
        for number, weight in enumerate(self.layers[index]):
            name = f"weight {number}"
            own = {name: weight.value} | ({} if weight.master is None else {f"the master of {name}": weight.master})
            own |= {f"{key} of {name}": value for key, value in self.optimizers.state(weight.stepped).items()}
            found += [(key, value, weight.value.dtype) for key, value in own.items()]
        return found

    def has_trained(self) -> bool:
        return any(self.optimizers.has_trained(weight.stepped) for weight in self._all())

    def fingerprint(self) -> float:
        """Equal on ranks that hold the same weights."""
        return sum(float(local(weight.value).norm()) for weight in self._all())

    def stepped_here(self) -> list[list[bool]]:
        """By optimiser, which weights it steps on this rank."""
        owned = [set(map(id, parameters_of(each))) for each in self.optimizers.innermost]
        return [[id(weight.stepped) in ids for weight in self._all()] for ids in owned]

    def check_shapes(self, slots: int, group: Group, replica_ranks: Sequence[int]) -> None:
        for index, weights in self.layers.items():
            for tensor in (tensor for weight in weights for tensor in weight.parameters):
                what = f"a weight of layer {index}, with the local shape {tuple(local(tensor).shape)},"
                for axis, _ in mesh_axes(tensor, group):
                    if not set(ranks := dist.get_process_group_ranks(axis)) <= set(replica_ranks):
                        raise BallastError(
                            f"{what} is spread over ranks {ranks}, which are neither the expert-parallel group "
                            "nor its replicas; pass the expert-parallel group as group, and give all ranks one job"
                        )
                sharers = slot_sharers(tensor, group)
                if len(sharers) > 1 or (sharers and slots % sharers[0].size()):
                    raise BallastError(
                        f"{what} does not divide this rank's {slots} slots evenly over one group; "
                        "shard it with fully_shard(..., shard_placement_fn=lambda _: Shard(1))"
                    )
                if slot_count(tensor, group) != slots:
                    raise BallastError(f"{what} must have this rank's {slots} slots as its first dimension")

    def check_optimizers(self) -> None:
        parameters = self.optimizers.parameters()
        known, listed = {id(each) for each in parameters}, {id(weight.stepped) for weight in self._all()}
        unlisted_shapes = {local(each).shape for each in parameters if id(each) not in listed}
        for index, weights in self.layers.items():
            for number, weight in enumerate(weights):
                # A detached view looks frozen, but the optimiser then has a parameter of its shape.
                frozen = not weight.value.requires_grad and local(weight.value).shape not in unlisted_shapes
                if id(weight.stepped) not in known and not frozen:
                    raise BallastError(
                        f"no optimiser has weight {number} of layer {index}, so a move would leave its state behind; "
                        "pass the parameters themselves (a DTensor whole), their master weights as masters, "
                        "and every optimiser that steps them"
                    )
        self.optimizers.check_slots_are_independent(weight.stepped for weight in self._all())

    def _all(self) -> list[Weight]:
        return [weight for weights in self.layers.values() for weight in weights]
