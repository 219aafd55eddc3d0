"""Expert balancing for a torch trainer: it moves experts with their optimiser state, and keeps their copies equal."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

from ballast_client.client import BallastError, Client, job_path
from ballast_client.experts import Assignment, ExpertRank, Layer
from ballast_client.experts.loads import Counts
from ballast_client.torch_experts._layers import ExpertLayers
from ballast_client.torch_experts._optimizers import BeforeUpdate
from ballast_client.torch_experts._replicas import Replicas, find_replicas, gather
from ballast_client.torch_experts._shards import Group
from ballast_client.torch_experts._slots import Row, row_of
from ballast_client.torch_experts._weights import ByLayer, ExpertWeights

_STEPS_BETWEEN_COMPARISONS = 100
_NO_PLACEMENT = (
    "the run resumes, but nothing says which expert each slot holds; save experts.state_dict() in the checkpoint and "
    "pass it to start(), or call start(unmoved=True) if its experts were never moved"
)


@dataclass(frozen=True)
class _Order:
    """What a leader tells its replicas at each step."""

    rows: dict[int, Row] | None = None
    wants_counts: bool = False
    failure: str | None = None


class TorchExperts:
    """One rank's experts. All ranks of the job make the same calls at the same steps.

    `weights` has the parameters of each layer that the job declares: none for a dense one, or one of another pipeline
    stage. Their first dimension is the slots, and they may be DTensors. `masters` has their master weights, in the same
    order. They change in place, so the model and `optimizer`, which may be a list, keep their references.

    `group` is the expert-parallel group. `replica_group` has the ranks with this one's place in the other such groups.
    If that is left out, all ranks of the world must call `start`, which finds it.
    """

    def __init__(
        self,
        client: Client,
        job: str,
        weights: ByLayer,
        optimizer: Any,
        *,
        masters: ByLayer | None = None,
        group: Group | None = None,
        replica_group: Group | None = None,
        lead_steps: int = 10,
        report_interval: float = 5.0,
    ) -> None:
        self.experts_received = 0
        self._client, self._job = client, job
        self._lead_steps, self._report_interval = lead_steps, report_interval
        self._group = dist.group.WORLD if group is None else group
        self._replica_group = replica_group
        self._replicas = Replicas(replica_group, self._group)
        self._weights = ExpertWeights(weights, masters, optimizer)
        self._held = ExpertLayers(self._weights, self._group)
        self._hooks = [BeforeUpdate(each, self._held.share_gradients) for each in self._weights.optimizers.innermost]
        self._ballast: ExpertRank | None = None
        self._live: dict[int, Row] = {}
        self._saved: Mapping[str, Any] | None = None
        self._must_be_first_step = False
        self._steps_to_comparison = 1
        self._unsent_counts: torch.Tensor | None = None
        self._collected_at = time.monotonic()

    @property
    def layers(self) -> dict[int, Layer]:
        """By index, what this rank's slots hold and the map to route by."""
        return self._held.layers

    def start(self, saved: Mapping[str, Any] | None = None, *, unmoved: bool = False) -> None:
        """Brings the experts to the live placement. Call it once the weights and the optimiser are loaded.

        `saved` is the `state_dict` from the same checkpoint. In a new run, or with `unmoved`, slot p of the whole group
        holds expert p mod the number of experts. Either way, each expert's first copy overwrites its others.
        """
        if self._replica_group is None and self._group.size() < dist.get_world_size():
            found = find_replicas(self._job, self._group, self._weights.fingerprint())
            self._replicas = Replicas(found, self._group)
        together = self._replicas.together
        shape = self._replicas.broadcast(together(self._declared_shape))
        together(lambda: self._check(shape))
        together(self._check_ranks_step_alike)
        initial = [place % shape["experts"] for place in range(shape["slots"])]
        rows = together(lambda: self._saved_rows(saved or self._saved, initial))
        self._must_be_first_step = rows is None and not unmoved
        together(self._check_is_new)
        live = self._replicas.broadcast(together(self._announce))
        together(lambda: self._adopt(live))
        self._held.load(rows or dict.fromkeys(self._weights.layers, initial), self._live)

    def state_dict(self) -> dict[str, Any]:
        """Which expert each slot of the whole group holds. Before `start` it is a template to load into."""
        slots = {str(index): list(self._held.rows.get(index, ())) for index in self._weights.layers}
        return {"ranks": self._group.size(), "slots": slots}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Takes the placement of weights that are being loaded, as `torch.distributed.checkpoint` hands it over."""
        if not self._live:
            self._saved = saved
            return
        rows = self._replicas.together(lambda: self._saved_rows(saved, next(iter(self._live.values()))))
        if rows is None:
            raise BallastError("this state was saved before start(), so it has no placement; pass it to start()")
        # The weights may be loaded after this, so they move at the next step.
        self._held.assume(rows)
        self._must_be_first_step = False

    def step(self, step: int) -> bool:
        """Call it before the forward pass. True when the experts have moved."""
        if not self._live:
            raise BallastError("call start() before step()")
        if self._must_be_first_step and step > 1:
            raise BallastError(f"the first step is {step}, so {_NO_PLACEMENT}")
        self._must_be_first_step = False
        if self._steps_to_comparison == 0:
            self._steps_to_comparison = _STEPS_BETWEEN_COMPARISONS
            self._replicas.together(self._held.check_copies)
        self._steps_to_comparison -= 1
        before = dict(self._held.rows)
        if self._ballast is None:
            self._obey(self._replicas.broadcast())
        else:
            self._lead(self._ballast, step)
        return self._held.rows != before

    def reset_placement(self) -> None:
        """Puts expert p into slot p until the next `step`, so that the weights can be saved as an ordinary model."""
        self._held.move({index: [p % (max(row) + 1) for p in range(len(row))] for index, row in self._live.items()})

    def sync_gradients(self) -> None:
        """Call it after the backward pass. It sums each expert's gradient into its first copy, and zeroes the others.

        A norm over all ranks then counts each expert once. The other copies get the gradient as the optimiser steps.
        """
        if not self._hooks:
            raise BallastError("sync_gradients() was called after close()")
        self._held.collect_gradients()

    def clip_grad_norm_(
        self, parameters: Iterable[torch.Tensor], max_norm: float, *, pipeline_group: Group | None = None
    ) -> torch.Tensor:
        """As torch's, but over all ranks, also where the experts are plain tensors. Call it after `sync_gradients`."""
        return self._held.clip_gradients(list(parameters), max_norm, pipeline_group)

    def report(self, counts: Counts) -> None:
        """Adds this rank's `[layer][expert]` token counts. It never blocks."""
        if self._ballast is not None:
            self._ballast.report(counts)
        else:
            fresh = torch.as_tensor(counts).detach().long()
            self._unsent_counts = fresh.clone() if self._unsent_counts is None else self._unsent_counts + fresh

    def flush(self) -> None:
        """Sends the counts now, and waits until they are committed."""
        self._collect_counts()
        if self._ballast is not None:
            self._ballast.flush()

    def close(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()
        if self._ballast is not None:
            self._ballast.close()

    def __enter__(self) -> "TorchExperts":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _declared_shape(self) -> Any:
        return self._client.call("GET", job_path(self._job, "experts"))["settings"] if self._replicas.leads else None

    def _check(self, shape: Mapping[str, int]) -> None:
        self._check_ranks(shape["ranks"], f"job {self._job}")
        if shape["layers"] != self._weights.layer_count:
            raise BallastError(
                f"job {self._job} has {shape['layers']} layers, but weights has {self._weights.layer_count}"
            )
        self._weights.check_shapes(shape["slots"] // shape["ranks"], self._group, self._replicas.ranks)
        self._weights.check_optimizers()

    def _check_ranks(self, ranks: int, whose: str) -> None:
        if ranks != self._group.size():
            raise BallastError(
                f"{whose} has its experts on {ranks} ranks, but {self._group.size()} are running; "
                "experts do not follow a roster's size, so keep that fixed and give it spares"
            )

    def _check_ranks_step_alike(self) -> None:
        own = self._weights.stepped_here()
        if any(each != own for each in gather(own, self._group)):
            raise BallastError(
                "the expert-parallel ranks divide their weights among optimisers differently; build those alike, "
                "and shard the experts' optimiser over their data-parallel group alone"
            )

    def _check_is_new(self) -> None:
        if self._must_be_first_step and self._weights.has_trained():
            raise BallastError(f"the optimiser has state, so {_NO_PLACEMENT}")

    def _saved_rows(self, saved: Mapping[str, Any] | None, like: Row) -> dict[int, Row] | None:
        """None if there is no placement, as in a template that nothing was loaded into."""
        if not self._weights.layers:
            return {}
        own = {int(index): list(row) for index, row in saved["slots"].items() if len(row)} if saved else {}
        everyone = gather(own, self._group)
        if not any(everyone):
            return None
        if not saved or not all(everyone):
            raise BallastError("only some ranks have loaded the checkpoint's placement; load it on all")
        self._check_ranks(saved["ranks"], "the checkpoint")
        rows = {}
        for index in self._weights.layers:
            parts = [each.get(index, []) for each in everyone]
            # A checkpoint of release b660182 has only its own rank's slots.
            row = parts[0] if all(part == parts[0] for part in parts) else [e for part in parts for e in part]
            if len(row) != len(like) or set(row) != set(like):
                raise BallastError(
                    f"the checkpoint's placement of layer {index} does not have job {self._job}'s "
                    f"{max(like) + 1} experts in {len(like)} slots, or the ranks have loaded different checkpoints"
                )
            rows[index] = row
        return rows

    def _announce(self) -> Assignment | None:
        if not self._replicas.leads:
            return None
        self._ballast = ExpertRank(
            self._client,
            self._job,
            self._group.rank(),
            stage=self._stage,
            switch=self._switch,
            abort=lambda _: None,
            lead_steps=self._lead_steps,
            report_interval=self._report_interval,
        )
        return self._ballast.start()

    def _adopt(self, live: Assignment) -> None:
        if len(set(gather(live.version, self._group))) > 1:
            raise BallastError("the placement changed while the ranks were starting; start them again")
        self._live = self._rows_of(live)

    def _rows_of(self, assignment: Assignment) -> dict[int, Row]:
        rows = {part.index: row_of(part) for part in assignment.layers}
        for part in assignment.layers:
            if len(rows[part.index]) != len(part.slots) * self._group.size() or not part.slots:
                raise BallastError(f"a trainer's experts stay on its {self._group.size()} ranks, and need them all")
        return rows

    def _stage(self, change: Assignment) -> None:
        """The weights change at every step, so it copies nothing. It calls off a move that could not be made."""
        for index in self._rows_of(change).keys() & self._weights.layers.keys():
            self._weights.tensors(index)

    def _switch(self, change: Assignment) -> None:
        self._obey(self._replicas.broadcast(_Order(rows=self._rows_of(change))))

    def _lead(self, ballast: ExpertRank, step: int) -> None:
        """The replicas get exactly one order: from `_switch`, or else from here."""
        try:
            switched = ballast.step(step)
        except BallastError as error:
            self._replicas.broadcast(_Order(failure=str(error)))
            raise
        if not switched:
            due = time.monotonic() - self._collected_at >= self._report_interval
            self._obey(self._replicas.broadcast(_Order(wants_counts=due)))

    def _obey(self, order: _Order) -> None:
        if order.failure:
            raise BallastError(order.failure)
        if order.wants_counts:
            self._collect_counts()
        if order.rows:
            self._live |= order.rows
            self._steps_to_comparison = 0
        self.experts_received += self._held.move(self._live)

    def _collect_counts(self) -> None:
        counts, self._unsent_counts, self._collected_at = self._unsent_counts, None, time.monotonic()
        for each in self._replicas.collect(None if counts is None else counts.cpu()):
            if each is not None:
                self.report(each)
