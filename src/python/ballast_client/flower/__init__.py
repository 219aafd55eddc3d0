"""A Flower strategy that has Ballast choose its nodes. It is for Flower's Message API."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MessageType, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg
from flwr.serverapp.strategy import Result as FlowerResult

from ballast_client.client import BallastError, Refused, log
from ballast_client.federation import ClientInfo, Federation, FederationFailed, Result, to_seconds, update_weights
from ballast_client.flower._nodes import Nodes, Task

_PULL_SECONDS = 0.2


class _Update(NamedTuple):
    """A reply that counted, with the model that its node started from."""

    reply: Message
    start: ArrayRecord | None
    staleness: int


class BallastFedAvg(FedAvg):  # type: ignore[misc]
    """Federated averaging over the nodes that Ballast chooses. A round ends at its target, and failures are replaced.

    The federation must be declared with `driver="FRAMEWORK"`. With `concurrency`, its rounds are FedBuff's.
    Each node finds its count as `iterations` in its config.
    Its reply's metrics may have `loss_key`, `accuracy_key`, `loss-rms` and `seconds`. `describe` gives what is known
    of a node, such as its labels. Other arguments are FedAvg's, except that the job's settings size the rounds.
    """

    def __init__(
        self,
        federation: Federation,
        *,
        describe: Callable[[int], ClientInfo] | None = None,
        loss_key: str = "train_loss",
        accuracy_key: str = "train_accuracy",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.federation = federation
        self.result = FlowerResult()
        self._describe = describe
        self._loss_key = loss_key
        self._accuracy_key = accuracy_key
        self._nodes = Nodes()
        self._progress: Any = None
        self._settings: Any = None
        # The round whose updates are averaged next, or 0.
        self._round = 0
        self._reported: set[int] = set()
        self._updates: dict[int, list[_Update]] = defaultdict(list)
        # The model that each round's work starts from.
        self._starts: dict[int, ArrayRecord] = {}
        self._evaluating: set[int] = set()
        self._evaluations: list[Message] = []

    def start(
        self,
        grid: Grid,
        initial_arrays: ArrayRecord,
        num_rounds: int = 3,
        timeout: float = 3600,
        train_config: ConfigRecord | None = None,
        evaluate_config: ConfigRecord | None = None,
        evaluate_fn: Callable[[int, ArrayRecord], MetricRecord | None] | None = None,
    ) -> FlowerResult:
        """Runs `num_rounds` or to the job's end, and finishes it. After `FederationFailed`, `result` has the model.

        A job that has ended is resumed. That raises `Refused` if it has completed all its `rounds`.
        """
        job = self.federation.show()
        if job["endReason"] is not None:
            job = self.federation.resume()
        self._settings, self._round = job["settings"], 0
        self._updates.clear()
        self._starts.clear()
        result = self.result = FlowerResult()
        result.arrays = initial_arrays
        train_config = train_config or ConfigRecord()
        if evaluate_fn and (initial := evaluate_fn(0, initial_arrays)) is not None:
            result.evaluate_metrics_serverapp[0] = initial
        for number in range(1, num_rounds + 1):
            # An asynchronous job may have completed its last round while the one before was evaluated.
            if self.federation.show()["endReason"] is not None and not self._updates.get(self._round + 1):
                break
            train = self._fill_buffer if self._asynchronous() else self._train
            arrays, metrics = self.aggregate_train(number, train(number, train_config, grid, timeout))
            if arrays is not None:
                result.arrays = arrays
                result.train_metrics_clientapp[number] = metrics
                if self._asynchronous() and number < num_rounds:
                    self._starts[self._round + 1] = arrays
                    self._keep_at_work(number + 1, train_config, grid)
                self._evaluate(number, evaluate_config or ConfigRecord(), grid, timeout, evaluate_fn)
        ending = self.federation.finish()
        if ending["state"] == "FAILED":
            raise FederationFailed(ending["endReason"])
        return result

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        while not self._offer(self._await_nodes(grid)):
            time.sleep(_PULL_SECONDS)
        self._round = self._progress["round"]["number"] if self._progress["round"] else 0
        self._reported = set()
        self._starts = {self._round: arrays}
        return self._instructions(server_round, config)

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """Averages the replies that counted, if the round reached its quorum."""
        if self._round == 0:
            return None, None
        replies = list(replies)
        if not self._asynchronous():
            sent = [(Task(reply.metadata.src_node_id, self._round), reply) for reply in replies]
            self._report([(task, reply) for task, reply in sent if task.node not in self._reported])
        state = self.federation.close_round(self._round)["state"]
        updates = self._updates.pop(self._round, [])
        if state != "COMPLETED" or not updates:
            log.warning("Round %d of job %s did not complete, so the model stays", self._round, self.federation.job)
            return None, None
        counted = {update.reply.metadata.src_node_id for update in updates}
        arrays, metrics = super().aggregate_train(
            server_round, [reply for reply in replies if reply.metadata.src_node_id in counted]
        )
        return self._apply(updates) if self._asynchronous() else arrays, metrics

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        """As FedAvg's, but among the nodes that are free, and with no wait for more."""
        if self.fraction_evaluate == 0:
            return []
        free = self._nodes.free(grid)
        count = min(len(free), max(int(len(free) * self.fraction_evaluate), self.min_evaluate_nodes))
        own = ConfigRecord({**config, "server-round": server_round})
        content = RecordDict({self.arrayrecord_key: arrays, self.configrecord_key: own})
        return [
            Message(content=content, message_type=MessageType.EVALUATE, dst_node_id=node)
            for node in random.sample(free, count)
        ]

    def _asynchronous(self) -> bool:
        return self._settings is not None and self._settings.get("concurrency") is not None

    def _train(self, server_round: int, config: ConfigRecord, grid: Grid, timeout: float) -> list[Message]:
        self._push(self.configure_train(server_round, self.result.arrays, config, grid), grid)
        self._await_close(grid, timeout, lambda: self._push(self._instructions(server_round, config), grid))
        return [update.reply for update in self._updates[self._round]]

    def _fill_buffer(self, server_round: int, config: ConfigRecord, grid: Grid, timeout: float) -> list[Message]:
        """One asynchronous round. Only the first is opened from here: each later one opens as the last closes."""
        if self._round == 0:
            self._push(self.configure_train(server_round, self.result.arrays, config, grid), grid)
        else:
            self._round += 1
            self._starts[self._round] = self.result.arrays
            self._progress = self.federation.report(self._round, {})
        self._await_close(grid, timeout, lambda: self._keep_at_work(server_round, config, grid))
        return [update.reply for update in self._updates[self._round]]

    def _keep_at_work(self, server_round: int, config: ConfigRecord, grid: Grid) -> None:
        if self._offer(self._nodes.free(grid)):
            self._push(self._instructions(server_round, config), grid)
            oldest = min([self._round, *(each["round"] for each in self._progress["training"])])
            self._starts = {number: arrays for number, arrays in self._starts.items() if number >= oldest}

    def _await_close(self, grid: Grid, timeout: float, give_work: Callable[[], None]) -> None:
        """Time during which the job is paused does not count towards `timeout`."""
        give_up_at = time.monotonic() + timeout
        while self._is_open() and time.monotonic() < give_up_at:
            give_work()
            if not self._pull(grid):
                time.sleep(_PULL_SECONDS)
                # For the deadline, and for an operator who ends the round.
                self._progress = self.federation.report(self._round, {})
            if self._progress["state"] == "PAUSED":
                give_up_at = time.monotonic() + timeout

    def _is_open(self) -> bool:
        latest = self._progress["round"]
        return latest is not None and (latest["number"], latest["state"]) == (self._round, "OPEN")

    def _offer(self, nodes: list[int]) -> bool:
        """False when the job is paused."""
        info = {str(node): self._describe(node) for node in nodes} if self._describe else None
        try:
            self._progress = self.federation.choose(map(str, nodes), info=info)
        except Refused as refusal:
            if "is paused" not in str(refusal):
                raise
            return False
        return True

    def _instructions(self, server_round: int, config: ConfigRecord) -> list[Message]:
        """Work for a round whose model has not been made yet waits for it."""
        busy = self._nodes.busy()
        messages = []
        for assignment in self._progress["training"]:
            arrays = self._starts.get(max(assignment["round"], min(self._starts)))
            if (node := int(assignment["client"])) not in busy and arrays is not None:
                own = ConfigRecord({**config, "server-round": server_round, "iterations": assignment["iterationNum"]})
                content = RecordDict({self.arrayrecord_key: arrays, self.configrecord_key: own})
                messages.append(Message(content=content, message_type=MessageType.TRAIN, dst_node_id=node))
        return messages

    def _push(self, messages: list[Message], grid: Grid) -> None:
        rounds = {int(each["client"]): each["round"] for each in self._progress["training"]}
        for message in messages:
            node = message.metadata.dst_node_id
            number = rounds.get(node, self._round)
            if not self._nodes.push(grid, message, Task(node, number, message.content[self.arrayrecord_key])):
                failure = Result(failure="Flower did not take its message")
                self._progress = self.federation.report(number, {str(node): failure})

    def _pull(self, grid: Grid) -> bool:
        """Reports what has been trained, late work too, which teaches the selector. False when nothing came."""
        replies = self._nodes.pull(grid)
        self._evaluations += [reply for task, reply in replies if task.round is None and task.node in self._evaluating]
        self._report([(task, reply) for task, reply in replies if task.round is not None])
        return bool(replies)

    def _report(self, replies: list[tuple[Task, Message]]) -> None:
        for number in sorted({task.round for task, _ in replies if task.round is not None}):
            answers = {str(task.node): (task, reply) for task, reply in replies if task.round == number}
            results = {name: self._result(reply) for name, (_, reply) in answers.items()}
            self._progress = self.federation.report(number, results)
            for receipt in self._progress["receipts"]:
                task, reply = answers[receipt["client"]]
                if number == self._round:
                    self._reported.add(task.node)
                if receipt["counted"]:
                    self._updates[receipt["countedIn"]].append(_Update(reply, task.arrays, receipt["staleness"]))

    def _apply(self, updates: list[_Update]) -> ArrayRecord:
        """FedBuff: the model moves by the change that each node made to the model that it started from."""
        weights = update_weights((self._samples(update.reply), update.staleness) for update in updates)
        model = {}
        for name, present in self.result.arrays.items():
            values = present.numpy()
            for weight, (reply, start, _) in zip(weights, updates, strict=True):
                trained = next(iter(reply.content.array_records.values()))[name].numpy()
                values = values + weight * (trained - (start or self.result.arrays)[name].numpy())
            model[name] = Array(np.asarray(values))
        return ArrayRecord(model)

    def _samples(self, reply: Message) -> float:
        metrics: Any = next(iter(reply.content.metric_records.values()), {})
        if self.weighted_by_key not in metrics:
            raise BallastError(f"the reply's metrics are {list(metrics)}; FedAvg needs {self.weighted_by_key!r}")
        return float(metrics[self.weighted_by_key])

    def _result(self, reply: Message) -> Result:
        if reply.has_error():
            return Result(failure=f"Flower error {reply.error.code}: {reply.error.reason}")
        metrics: Any = next(iter(reply.content.metric_records.values()), {})
        return Result(
            loss=metrics.get(self._loss_key),
            loss_rms=metrics.get("loss-rms"),
            accuracy=metrics.get(self._accuracy_key),
            samples=math.ceil(self._samples(reply)),
            seconds=metrics.get("seconds"),
        )

    def _await_nodes(self, grid: Grid) -> list[int]:
        """Waits for `minClients` at first and for a quorum later, but for no longer than a round may last."""
        job = self.federation.show()
        needed = job["settings"]["quorum" if job["round"] else "minClients"]
        give_up_at = time.monotonic() + to_seconds(job["settings"]["roundDeadline"])
        last_count = None
        while True:
            self._pull(grid)
            nodes = self._nodes.free(grid)
            if len(nodes) >= needed or time.monotonic() >= give_up_at:
                return nodes
            if len(nodes) != last_count:
                log.warning("Job %s waits for %d free nodes, and has %d", self.federation.job, needed, len(nodes))
                last_count = len(nodes)
            time.sleep(_PULL_SECONDS)

    def _ask_nodes_to_evaluate(self, number: int, config: ConfigRecord, grid: Grid, timeout: float) -> list[Message]:
        """Waits no longer than a round may last. A node that takes longer stays busy, and its reply is dropped."""
        self._evaluations, self._evaluating = [], set()
        for message in self.configure_evaluate(number, self.result.arrays, config, grid):
            if self._nodes.push(grid, message, task := Task(message.metadata.dst_node_id)):
                self._evaluating.add(task.node)
        give_up_at = time.monotonic() + min(timeout, to_seconds(self._settings["roundDeadline"]))
        while len(self._evaluations) < len(self._evaluating) and time.monotonic() < give_up_at:
            if not self._pull(grid):
                time.sleep(_PULL_SECONDS)
        return [reply for reply in self._evaluations if reply.has_error() or self._samples(reply) > 0]

    def _evaluate(
        self,
        number: int,
        config: ConfigRecord,
        grid: Grid,
        timeout: float,
        evaluate_fn: Callable[[int, ArrayRecord], MetricRecord | None] | None,
    ) -> None:
        """Posts the server's figures, or else the nodes', whose names end in `loss`, and in `accuracy` or `acc`."""
        figures = None
        if replies := self._ask_nodes_to_evaluate(number, config, grid, timeout):
            figures = self.aggregate_evaluate(number, replies)
            if figures is not None:
                self.result.evaluate_metrics_clientapp[number] = figures
        if evaluate_fn and (central := evaluate_fn(number, self.result.arrays)) is not None:
            figures = self.result.evaluate_metrics_serverapp[number] = central
        if figures is not None:
            loss = next((value for name, value in figures.items() if name.endswith("loss")), None)
            accuracy = next((value for name, value in figures.items() if name.endswith(("accuracy", "acc"))), None)
            self.federation.evaluate(self._round, loss=loss, accuracy=accuracy)
