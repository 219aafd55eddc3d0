"""A subclass of Paddle's `FLClient` on which selection takes effect."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from paddle.base.reader import DataLoader
from paddle.distributed.ps.coordinator import FLClient

from ballast_client.client import BallastError, Client
from ballast_client.federated_client import Assignment, FederatedClient
from ballast_client.federation import ClientInfo, Result


class BallastFLClient(FLClient):  # type: ignore[misc]
    """Asks before it trains, trains for the iterations that it is told, and stops at FINISH.

    It is set up and run as `FLClient` is. The job decides how long it runs, not `runner.epochs`, and it waits at no
    barrier. `loss_metric` and `accuracy_metric` are keys of the metrics, whose values are means over a mini-batch.
    """

    def __init__(
        self,
        job: str,
        info: ClientInfo | None = None,
        *,
        client_id: str | None = None,
        client: Client | None = None,
        loss_metric: str = "loss",
        accuracy_metric: str = "acc",
    ) -> None:
        super().__init__()
        self._job = job
        self._info = info or ClientInfo()
        self._client_id = client_id
        self._ballast = client
        self._loss_metric = loss_metric
        self._accuracy_metric = accuracy_metric
        self._batches = self._endless_batches()
        self.assignment: Assignment | None = None

    def train_loop(self) -> None:
        if self._loss_metric not in self.metrics:
            raise BallastError(f"the metrics are {list(self.metrics)}; pass the loss's name as loss_metric")
        info = replace(self._info, samples=self._info.samples or getattr(self, "train_example_nums", None))
        FederatedClient(self._job, self._client_id or str(self.worker_index), info, self._ballast).run(self._take_part)

    def batches(self) -> Iterator[dict[str, Any]]:
        """The feeds of one pass over the training data. Override it for data that is not a fleet dataset."""
        loader = DataLoader.from_dataset(self.train_dataset, [self.place], drop_last=False)
        for feeds in loader:
            yield feeds[0]

    def callback_train(self) -> Result:
        """Goes on in the data where the last round stopped."""
        if self.assignment is None:
            raise BallastError("there is no assignment to train for; call run()")
        totals = dict.fromkeys((self._loss_metric, self._accuracy_metric), 0.0)
        names = [name for name in totals if name in self.metrics]
        samples = done = 0
        while done < self.assignment.iterations and not (done and self.assignment.unwanted.is_set()):
            feed = next(self._batches)
            size = _batch_size(feed)
            values = self.exe.run(self.main_program, feed=feed, fetch_list=[self.metrics[name] for name in names])
            for name, value in zip(names, values, strict=True):
                totals[name] += size * float(value.mean())
            samples += size
            done += 1
        return Result(
            loss=totals[self._loss_metric] / samples,
            accuracy=totals[self._accuracy_metric] / samples if self._accuracy_metric in names else None,
            samples=min(samples, getattr(self, "train_example_nums", samples)),
            iterations=done,
        )

    def _take_part(self, assignment: Assignment) -> Result:
        self.assignment = assignment
        result: Result = self.strategy_handlers["train"]()
        self.epoch_idx += 1
        self.strategy_handlers["save_model"]()
        return result

    def _endless_batches(self) -> Iterator[dict[str, Any]]:
        while True:
            empty = True
            for feed in self.batches():
                empty = False
                yield feed
            if empty:
                raise BallastError("the training data has no batch")


def _batch_size(feed: dict[str, Any]) -> int:
    first = next(iter(feed.values()))
    if not hasattr(first, "lod"):
        return len(first)
    return len(first.lod()[0]) - 1 if first.lod() else int(first.shape()[0])
