"""Expert balancing for a torch trainer: it moves experts with their optimiser state, and keeps their copies equal."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist

from ballast_client.client import BallastError, Client, job_path
from ballast_client.experts import Assignment, ExpertRank, Fetch, Layer, Send
from ballast_client.experts.loads import Counts


class TorchExperts:
    """One rank's experts. All ranks of `group`, the expert-parallel one, make the same calls at the same steps.

    `weights` has the parameters of each layer that the job declares, none for a dense one. The first dimension of each
    is this rank's slots. They change in place, so the model and the optimiser keep their references.
    """

    def __init__(
        self,
        client: Client,
        job: str,
        weights: Sequence[Sequence[torch.Tensor]],
        optimizer: torch.optim.Optimizer,
        *,
        group: Any = None,
        lead_steps: int = 100,
        report_interval: float = 5.0,
    ) -> None:
        self.layers: dict[int, Layer] = {}
        """By index, what this rank's slots hold and the map to route by."""
        self.experts_received = 0
        self._client, self._job, self._weights, self._optimizer = client, job, weights, optimizer
        self._group = dist.group.WORLD if group is None else group
        self._rank, self._ranks = dist.get_rank(self._group), dist.get_world_size(self._group)
        self._ballast = ExpertRank(
            client,
            job,
            self._rank,
            stage=self._check_sources,
            switch=self._switch,
            abort=lambda _: None,
            lead_steps=lead_steps,
            report_interval=report_interval,
        )

    def start(self, saved: Mapping[str, Any] | None = None) -> None:
        """Brings the experts to the live placement. Call it once the weights and the optimiser are loaded.

        `saved` is this rank's `state_dict` from the same checkpoint. Without it, slot p of the whole group is taken to
        hold expert p mod the number of experts. Either way, each expert's first copy overwrites its others.
        """
        declared = self._client.call("GET", job_path(self._job, "experts"))["ranks"]
        for ranks, whose in ((declared, f"job {self._job}"), (saved["ranks"] if saved else declared, "the checkpoint")):
            if ranks != self._ranks:
                raise BallastError(
                    f"{whose} has its experts on {ranks} ranks, but {self._ranks} are running; "
                    "experts do not follow a roster's size, so keep that fixed and give it spares"
                )
        live = self._ballast.start()
        parts = [part for part in live.layers if self._has_weights(part)]
        held = saved["slots"] if saved else {part.index: self._first_slots(part) for part in parts}
        everyone: list[Any] = [None] * self._ranks
        dist.all_gather_object(everyone, (live.version, held), group=self._group)
        if len({version for version, _ in everyone}) > 1:
            raise BallastError("the placement changed while the ranks were starting; start them again")
        for part in parts:
            self._restore(part, [slots[part.index] for _, slots in everyone])

    def state_dict(self) -> dict[str, Any]:
        """Which expert each slot holds. Save it with this rank's weights and optimiser."""
        return {"ranks": self._ranks, "slots": {index: list(layer.slots) for index, layer in self.layers.items()}}

    def step(self, step: int) -> bool:
        """Call it before the forward pass, with no gradients pending. True when the experts have moved."""
        return self._ballast.step(step)

    def report(self, counts: Counts) -> None:
        """Adds this rank's `[layer][expert]` token counts. It never blocks."""
        self._ballast.report(counts)

    def flush(self) -> None:
        """Sends the counts now, and waits until they are committed."""
        self._ballast.flush()

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def sync_gradients(self) -> None:
        """Call it before the optimiser's step. All copies of an expert get the very same sum of their gradients."""
        for index, layer in self.layers.items():
            for weight in self._weights[index]:
                weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
                self._sum_copies(weight.grad, layer)

    def close(self) -> None:
        self._ballast.close()

    def __enter__(self) -> "TorchExperts":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _has_weights(self, part: Layer) -> bool:
        if part.index >= len(self._weights):
            raise ValueError(f"job {self._job} has a layer {part.index}, but weights has {len(self._weights)} layers")
        for weight in self._weights[part.index]:
            if len(weight) != len(part.slots):
                raise ValueError(
                    f"a weight of layer {part.index} has the shape {tuple(weight.shape)}; "
                    f"its first dimension must be this rank's {len(part.slots)} slots"
                )
        return bool(self._weights[part.index])

    def _first_slots(self, part: Layer) -> list[int]:
        size = len(part.slots)
        return [(self._rank * size + slot) % len(part.expert_slots) for slot in range(size)]

    def _restore(self, part: Layer, held: list[list[int]]) -> None:
        """Ballast does not know a checkpoint's placement, so each rank works out the same transfers from it."""
        size, before = len(part.slots), [expert for slots in held for expert in slots]
        fetches, sends = [], []
        for expert, places in enumerate(part.expert_slots):
            if expert not in before:
                raise BallastError(f"no rank's checkpoint holds expert {expert} of layer {part.index}")
            source_rank, source_slot = divmod(before.index(expert), size)
            for rank, slot in (divmod(place, size) for place in places):
                if rank == self._rank != source_rank:
                    fetches.append(Fetch(slot, expert, source_rank, source_slot))
                elif source_rank == self._rank != rank:
                    sends.append(Send(source_slot, expert, rank, slot))
        self._move(Layer(part.index, part.slots, fetches, part.expert_slots, sends), held[self._rank])

    def _check_sources(self, change: Assignment) -> None:
        """The weights change at every step, so staging copies nothing, and no copy on disk would do."""
        for part in change.layers:
            for fetch in part.fetch if part.index in self.layers else ():
                if fetch.source_rank is None and fetch.expert not in self.layers[part.index].slots:
                    raise BallastError(f"no running rank is known to hold expert {fetch.expert} of layer {part.index}")

    def _switch(self, change: Assignment) -> None:
        for part in sorted(change.layers, key=lambda each: each.index):
            if part.index in self.layers:
                self.experts_received += self._move(part, self.layers[part.index].slots)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def _move(self, part: Layer, held: list[int]) -> int:
        """One tensor at a time, so that it needs room for only one more."""
        remote = [each for each in part.fetch if each.source_rank not in (None, self._rank)]
        fetches = sorted(remote, key=lambda each: each.slot)
        sends = sorted(
            (each for each in part.send if each.target_rank != self._rank), key=lambda each: each.target_slot
        )
        sources = {each.slot: each.source_rank for each in fetches}
        arriving = {each.expert: each.slot for each in fetches}
        for tensor in self._tensors(part.index):
            fresh = torch.empty_like(tensor, memory_format=torch.contiguous_format)
            self._exchange(
                [(tensor[each.slot].contiguous(), each.target_rank) for each in sends],
                [(fresh[slot], rank) for slot, rank in sources.items()],
            )
            for slot, expert in enumerate(part.slots):
                if slot not in sources:
                    fresh[slot] = fresh[arriving[expert]] if expert in arriving else tensor[held.index(expert)]
            tensor.copy_(fresh)
        self.layers[part.index] = part
        return len(fetches)

    def _tensors(self, index: int) -> list[torch.Tensor]:
        """The weights and their optimiser state. A scalar, such as Adam's step, is the same for all experts."""
        tensors = []
        for weight in self._weights[index]:
            tensors.append(weight)
            for name, value in sorted(self._optimizer.state.get(weight, {}).items()):
                if torch.is_tensor(value) and value.dim() > 0:
                    if len(value) != len(weight):
                        raise ValueError(f"the optimiser's {name} is not divided by expert, so it cannot move with one")
                    tensors.append(value)
        return tensors

    def _sum_copies(self, gradient: torch.Tensor, layer: Layer) -> None:
        size = len(layer.slots)
        shares: dict[int, list[torch.Tensor]] = {}
        sends, receives = [], []
        for expert in sorted(set(layer.slots)):
            places = layer.expert_slots[expert]
            if len(places) > 1:
                own = (
                    gradient[[place % size for place in places if place // size == self._rank]].sum(dim=0).contiguous()
                )
                ranks = sorted({place // size for place in places})
                shares[expert] = [own if rank == self._rank else torch.empty_like(own) for rank in ranks]
                sends += [(own, rank) for rank in ranks if rank != self._rank]
                receives += [each for each in zip(shares[expert], ranks, strict=True) if each[1] != self._rank]
        self._exchange(sends, receives)
        for slot, expert in enumerate(layer.slots):
            if expert in shares:
                # In rank order on every rank, so that all round alike.
                gradient[slot] = sum(shares[expert])

    def _exchange(self, sends: Sequence[tuple[Any, Any]], receives: Sequence[tuple[Any, Any]]) -> None:
        """Each is a tensor and a rank. Between two ranks, messages pair up in order."""
        operations = [
            dist.P2POp(operation, tensor, dist.get_global_rank(self._group, rank), self._group)
            for operation, messages in ((dist.isend, sends), (dist.irecv, receives))
            for tensor, rank in messages
        ]
        for transfer in dist.batch_isend_irecv(operations) if operations else ():
            transfer.wait()
