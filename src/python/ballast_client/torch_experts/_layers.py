"""A rank's expert layers in their present placement, and all that is done to their tensors."""

from collections.abc import Mapping, Sequence

import torch
import torch.distributed as dist

from ballast_client.client import BallastError
from ballast_client.experts import Layer
from ballast_client.torch_experts._norm import squared_norm
from ballast_client.torch_experts._replicas import gather
from ballast_client.torch_experts._shards import Group, drop_gathered_weights, local
from ballast_client.torch_experts._slots import Row, Slots, Transfer, places_by_expert
from ballast_client.torch_experts._weights import ExpertWeights, Weight, ensure_gradient, gradient_of


class ExpertLayers:
    """Every rank knows the whole placement, so each works out the same transfers by itself."""

    def __init__(self, weights: ExpertWeights, group: Group) -> None:
        self.rows: dict[int, Row] = {}
        self.layers: dict[int, Layer] = {}
        self._weights, self._group, self._slots = weights, group, Slots(group)

    def assume(self, rows: Mapping[int, Row]) -> None:
        """Notes what the slots hold, and touches no tensor."""
        for index, row in rows.items():
            self.rows[index], self.layers[index] = row, self._slots.layer(index, row)

    def load(self, held: Mapping[int, Row], wanted: Mapping[int, Row]) -> None:
        """Fills every slot from its expert's first copy, as the copies of a new model differ."""
        self.assume(held)
        drop_gathered_weights()
        for index, row in held.items():
            places = places_by_expert(row)
            transfers = [Transfer(places[expert][0], place) for place, expert in enumerate(wanted[index])]
            self._transfer(index, [each for each in transfers if each.source != each.target], wanted[index])

    def move(self, wanted: Mapping[int, Row]) -> int:
        """Returns how many experts came from other ranks."""
        changed = [index for index, row in self.rows.items() if row != wanted[index]]
        if changed:
            drop_gathered_weights()
        received = 0
        for index in changed:
            transfers, size = self._slots.transfers(self.rows[index], wanted[index]), len(self.layers[index].slots)
            self._transfer(index, transfers, wanted[index])
            received += sum(target // size == self._group.rank() != source // size for source, target in transfers)
        return received

    def collect_gradients(self) -> None:
        """Only an expert's first copy holds its gradient afterwards, so any norm over the ranks counts it once."""
        for layer, weight in self._trained():
            self._slots.sum_copies(weight.gradient(), layer, weight.stepped.dtype, to_all=False)

    def share_gradients(self, parameters: Sequence[torch.Tensor]) -> None:
        """For the step of an optimiser with these parameters, all copies get their expert's gradient."""
        stepped = set(map(id, parameters))
        for layer, weight in self._trained():
            if id(weight.stepped) in stepped:
                self._slots.sum_copies(ensure_gradient(weight.stepped), layer, weight.stepped.dtype, to_all=True)

    def clip_gradients(
        self, parameters: Sequence[torch.Tensor], max_norm: float, pipeline_group: Group | None
    ) -> torch.Tensor:
        experts = {id(each) for _, weight in self._trained() for each in weight.parameters}
        squared = squared_norm(parameters, experts, self._group)
        if pipeline_group is not None:
            dist.all_reduce(squared, group=pipeline_group)
        norm = squared.sqrt()
        factor = (max_norm / (norm + 1e-6)).clamp(max=1.0)
        for gradient in map(gradient_of, parameters):
            if gradient is not None:
                local(gradient).mul_(factor)
        return norm

    def check_copies(self) -> None:
        """It goes through all tensors before it raises, as the other ranks do."""
        differences = [
            f"the copies of expert {expert} in layer {index} differ in {name}"
            for index, row in self.rows.items()
            if len(set(row)) < len(row)
            for name, tensor, precision in self._weights.tensors(index)
            if (expert := self._slots.differing_expert(tensor, row, precision)) is not None
        ]
        if differences:
            raise BallastError(
                f"{differences[0]}, so something treats them differently, such as a random or per-rank update; "
                "mend that, and resume from a checkpoint"
            )

    def _trained(self) -> list[tuple[Layer, Weight]]:
        weights = ((layer, each) for index, layer in self.layers.items() for each in self._weights.layers[index])
        return [(layer, weight) for layer, weight in weights if weight.value.requires_grad]

    def _transfer(self, index: int, transfers: Sequence[Transfer], row: Row) -> None:
        if not transfers:
            self.assume({index: row})
            return
        tensors = self._weights.tensors(index)
        parameters = [each for weight in self._weights.layers[index] for each in weight.parameters]
        own = [name for name, _, _ in tensors], [gradient_of(each) is not None for each in parameters]
        names, has_gradient = zip(*gather(own, self._group), strict=True)
        if any(each != names[0] for each in names):
            raise RuntimeError(
                f"the ranks' optimisers hold different state for layer {index}, so it cannot move: {names}"
            )
        # Gradients that are still being accumulated move too: each expert's sum goes to its first copy.
        pending = [ensure_gradient(each) for n, each in enumerate(parameters) if any(has[n] for has in has_gradient)]
        for gradient in pending:
            self._slots.sum_copies(gradient, self.layers[index], gradient.dtype, to_all=True)
        for tensor in [tensor for _, tensor, _ in tensors] + pending:
            self._slots.copy(tensor, row, transfers)
        self.assume({index: row})
        for gradient in pending:
            self._slots.clear_later_copies(gradient, self.layers[index])
