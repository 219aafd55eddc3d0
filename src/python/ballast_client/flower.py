"""A Flower strategy that has Ballast choose its nodes. It is for Flower's Message API."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from flwr.app import ArrayRecord, ConfigRecord, Message, MessageType, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg
from flwr.serverapp.strategy import Result as FlowerResult

from ballast_client.client import BallastError, log
from ballast_client.federation import ClientInfo, Federation, FederationFailed, Result, to_seconds

_PULL_SECONDS = 0.2


class BallastFedAvg(FedAvg):  # type: ignore[misc]
    """Federated averaging over the nodes that Ballast chooses. A round ends at its target, and failures are replaced.

    The federation must be declared with `driver="FRAMEWORK"`. Each node finds its count as `iterations` in its config.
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
        self._progress: Any = None
        self._round = 0
        self._counted: set[int] = set()
        self._reported: set[int] = set()
        # The node and round of each message that has no reply yet.
        self._pending: dict[str, tuple[int, int]] = {}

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
        """Runs until `num_rounds` or the job's end. After `FederationFailed`, `result` has the model so far."""
        result = self.result = FlowerResult()
        result.arrays = initial_arrays
        train_config = train_config or ConfigRecord()
        if evaluate_fn and (initial := evaluate_fn(0, initial_arrays)) is not None:
            result.evaluate_metrics_serverapp[0] = initial
        for number in range(1, num_rounds + 1):
            if self.federation.show()["endReason"] is not None:
                break
            replies = self._train(number, train_config, grid, timeout)
            arrays, metrics = self.aggregate_train(number, replies)
            if arrays is not None:
                result.arrays = arrays
                result.train_metrics_clientapp[number] = metrics
                self._evaluate(number, evaluate_config or ConfigRecord(), grid, timeout, evaluate_fn)
        ending = self.federation.finish()
        if ending["state"] == "FAILED":
            raise FederationFailed(ending["endReason"])
        return result

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        nodes = self._free_nodes(grid)
        info = {str(node): self._describe(node) for node in nodes} if self._describe else None
        self._progress = self.federation.choose(map(str, nodes), info=info)
        self._round = self._progress["round"]["number"] if self._progress["round"] else 0
        self._counted, self._reported = set(), set()
        return self._instructions(server_round, arrays, config)

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """Averages the replies that counted, if the round reached its quorum."""
        if self._round == 0:
            return None, None
        replies = list(replies)
        self._report([reply for reply in replies if reply.metadata.src_node_id not in self._reported])
        if self.federation.close_round(self._round)["state"] != "COMPLETED":
            log.warning("Round %d of job %s did not complete, so the model stays", self._round, self.federation.job)
            return None, None
        counted = [reply for reply in replies if reply.metadata.src_node_id in self._counted]
        arrays, metrics = super().aggregate_train(server_round, counted)
        return arrays, metrics

    def _train(self, server_round: int, config: ConfigRecord, grid: Grid, timeout: float) -> list[Message]:
        messages = self.configure_train(server_round, self.result.arrays, config, grid)
        replies: list[Message] = []
        give_up_at = time.monotonic() + timeout
        while self._progress["state"] == "RUNNING" and time.monotonic() < give_up_at:
            for message in messages:
                self._push(message, grid)
            if arrived := self._pull(grid):
                self._report(arrived)
                replies += arrived
            else:
                time.sleep(_PULL_SECONDS)
                # For the deadline, and for an operator who ends the round.
                self._progress = self.federation.report(self._round, {})
            messages = self._instructions(server_round, self.result.arrays, config)
        return replies

    def _instructions(self, server_round: int, arrays: ArrayRecord, config: ConfigRecord) -> list[Message]:
        busy = {node for node, _ in self._pending.values()}
        messages = []
        for assignment in self._progress["training"]:
            if (node := int(assignment["client"])) not in busy:
                own = ConfigRecord({**config, "server-round": server_round, "iterations": assignment["iterationNum"]})
                content = RecordDict({self.arrayrecord_key: arrays, self.configrecord_key: own})
                messages.append(Message(content=content, message_type=MessageType.TRAIN, dst_node_id=node))
        return messages

    def _push(self, message: Message, grid: Grid) -> None:
        node = message.metadata.dst_node_id
        if message_id := next(iter(grid.push_messages([message])), None):
            self._pending[message_id] = (node, self._round)
        else:
            self.federation.report(self._round, {str(node): Result(failure="Flower did not take its message")})

    def _pull(self, grid: Grid) -> list[Message]:
        """Returns this round's replies. Those to earlier rounds are reported as late, which teaches the selector."""
        current = []
        for reply in grid.pull_messages(list(self._pending)) if self._pending else []:
            node, number = self._pending.pop(reply.metadata.reply_to_message_id)
            # An error reply may come from the SuperLink, on the node's behalf.
            if number != self._round or reply.has_error():
                self.federation.report(number, {str(node): self._result(reply)})
            else:
                current.append(reply)
        return current

    def _report(self, replies: list[Message]) -> None:
        if not replies:
            return
        results = {str(reply.metadata.src_node_id): self._result(reply) for reply in replies}
        self._progress = self.federation.report(self._round, results)
        for receipt in self._progress["receipts"]:
            node = int(receipt["client"])
            self._reported.add(node)
            if receipt["counted"]:
                self._counted.add(node)

    def _result(self, reply: Message) -> Result:
        if reply.has_error():
            return Result(failure=f"Flower error {reply.error.code}: {reply.error.reason}")
        metrics: Any = next(iter(reply.content.metric_records.values()), {})
        if self.weighted_by_key not in metrics:
            raise BallastError(f"the reply's metrics are {list(metrics)}; FedAvg needs {self.weighted_by_key!r}")
        return Result(
            loss=metrics.get(self._loss_key),
            loss_rms=metrics.get("loss-rms"),
            accuracy=metrics.get(self._accuracy_key),
            samples=round(metrics[self.weighted_by_key]),
            seconds=metrics.get("seconds"),
        )

    def _free_nodes(self, grid: Grid) -> list[int]:
        """Waits for `minClients` at first and for a quorum later, but for no longer than a round may last."""
        job = self.federation.show()
        needed = job["settings"]["quorum" if job["round"] else "minClients"]
        give_up_at = time.monotonic() + to_seconds(job["settings"]["roundDeadline"])
        last_count = None
        while True:
            for reply in self._pull(grid):
                self.federation.report(self._round, {str(reply.metadata.src_node_id): self._result(reply)})
            nodes = sorted(set(grid.get_node_ids()) - {node for node, _ in self._pending.values()})
            if len(nodes) >= needed or time.monotonic() >= give_up_at:
                return nodes
            if len(nodes) != last_count:
                log.warning("Job %s waits for %d free nodes, and has %d", self.federation.job, needed, len(nodes))
                last_count = len(nodes)
            time.sleep(_PULL_SECONDS)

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
        if messages := list(self.configure_evaluate(number, self.result.arrays, config, grid)):
            figures = self.aggregate_evaluate(number, grid.send_and_receive(messages, timeout=timeout))
            if figures is not None:
                self.result.evaluate_metrics_clientapp[number] = figures
        if evaluate_fn and (central := evaluate_fn(number, self.result.arrays)) is not None:
            figures = self.result.evaluate_metrics_serverapp[number] = central
        if figures is not None:
            loss = next((value for name, value in figures.items() if name.endswith("loss")), None)
            accuracy = next((value for name, value in figures.items() if name.endswith(("accuracy", "acc"))), None)
            self.federation.evaluate(self._round, loss=loss, accuracy=accuracy)
