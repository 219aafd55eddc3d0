"""A subclass of Paddle's `FLClient` on which selection takes effect."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from paddle.base.reader import DataLoader
from paddle.distributed.ps.coordinator import FLClient
from paddle.static import Executor

from ballast_client.client import BallastError, Client, log
from ballast_client.federated_client import Assignment, FederatedClient
from ballast_client.federation import ClientInfo, Federation, FederationFailed, Result
from ballast_client.paddle_client._dump import Dump


class BallastFLClient(FLClient):  # type: ignore[misc]
    """Asks before it trains, trains for the iterations that it is told, and stops at FINISH.

    It is set up and run as `FLClient` is. The job decides how long it runs, not `runner.epochs`, and it waits at no
    barrier. `loss_metric` and `accuracy_metric` are keys of the metrics, whose values are means over a mini-batch.
    """

    main_program: Any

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
        self._inference: Any = None
        self.assignment: Assignment | None = None

    def train_loop(self) -> None:
        if self._loss_metric not in self.metrics:
            raise BallastError(f"the metrics are {list(self.metrics)}; pass the loss's name as loss_metric")
        info = self._info
        if info.samples is None:
            info = replace(info, samples=getattr(self, "train_example_nums", None))
        member = FederatedClient(self._job, self._client_id or str(self.worker_index), info, self._ballast)
        try:
            member.run(self._take_part)
        except FederationFailed:
            self._save_last_model()
            raise
        self._save_last_model()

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
        # A new one for each round: `infer_from_dataset` frees the scope that an executor keeps for its program.
        executor = Executor(self.place)
        dump = Dump(self.config, self.epoch_idx, self.worker_index)
        fetch_list = [self.metrics[name] for name in names] + dump.names
        samples = done = 0
        started = time.perf_counter()
        while done < self.assignment.iterations and not (done and self.assignment.unwanted.is_set()):
            feed = next(self._batches)
            size = _batch_size(feed)
            values = executor.run(self.main_program, feed=feed, fetch_list=fetch_list, return_numpy=False)
            dump.write(done, size, values[len(names) :])
            for name, value in zip(names, values, strict=False):
                totals[name] += size * float(np.array(value).mean())
            samples += size
            done += 1
        self.train_statical_info["speed"].append(samples / (time.perf_counter() - started))
        return Result(
            loss=totals[self._loss_metric] / samples,
            accuracy=totals[self._accuracy_metric] / samples if self._accuracy_metric in names else None,
            samples=min(samples, getattr(self, "train_example_nums", samples)),
            iterations=done,
        )

    def callback_infer(self) -> None:
        """Runs the program without its optimiser, which would otherwise learn from the test data."""
        if getattr(self, "test_dataset", None) is None:
            return
        if self.test_dataset is getattr(self, "train_dataset", None):
            # Reading it again would take the readers from the training pass, which is unfinished.
            log.warning("Inference is skipped: give set_test_dataset_info a dataset object of its own")
            return
        training = self.main_program
        if self._inference is None:
            self._inference = training.clone(for_test=True)
            self._inference._fleet_opt = training._fleet_opt
        self.main_program = self._inference
        try:
            super().callback_infer()
        finally:
            self.main_program = training

    def _take_part(self, assignment: Assignment) -> Result:
        self.assignment = assignment
        self.epoch_idx = assignment.round
        result: Result = self.strategy_handlers["train"]()
        self.strategy_handlers["save_model"]()
        self.strategy_handlers["infer"]()
        return result

    def _save_last_model(self) -> None:
        """Only the first worker saves, and the last rounds may not have chosen it."""
        if last := Federation(self._job, self._ballast).show()["round"]:
            self.epoch_idx = last["number"]
            self.strategy_handlers["save_model"]()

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
