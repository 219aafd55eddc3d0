"""Runs a Flower strategy on nodes that Ballast chooses. It is for Flower's Message API."""

from collections.abc import Callable, Iterable
from typing import Any

from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg, Strategy
from flwr.serverapp.strategy import Result as FlowerResult

from ballast_client.client import BallastError
from ballast_client.federation import ClientInfo, Federation, FederationFailed
from ballast_client.flower._metrics import Metrics
from ballast_client.flower._nodes import Nodes
from ballast_client.flower._rounds import Rounds
from ballast_client.flower._wrapped import ChosenNodes, WrappedStrategy


class BallastStrategy:
    """Wraps any strategy. A round ends at its target or deadline, and nodes that fail are replaced.

    The federation must be declared with `driver="FRAMEWORK"`, and its settings size the rounds. With `concurrency`
    they are FedBuff's. Each node finds its count as `iterations` in its config. Its reply's metrics may have
    `loss_key`, `accuracy_key`, `loss-rms`, `iterations` and `seconds`. `describe` gives what is known of a node, such
    as its labels.
    """

    def __init__(
        self,
        federation: Federation,
        strategy: Strategy,
        *,
        describe: Callable[[int], ClientInfo] | None = None,
        loss_key: str = "train_loss",
        accuracy_key: str = "train_accuracy",
    ) -> None:
        self.federation = federation
        self.result = FlowerResult()
        self._strategy = WrappedStrategy(strategy)
        self._metrics = Metrics(self._strategy.samples_key, loss_key, accuracy_key)
        self._describe = describe
        self._nodes = Nodes()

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
        rounds = Rounds(self.federation, self._strategy, self._metrics, self._describe, self._nodes, grid, timeout)
        result = self.result = FlowerResult()
        result.arrays = initial_arrays
        train_config, evaluate_config = train_config or ConfigRecord(), evaluate_config or ConfigRecord()
        if evaluate_fn and (initial := evaluate_fn(0, initial_arrays)) is not None:
            result.evaluate_metrics_serverapp[0] = initial
        for number in range(1, num_rounds + 1):
            if rounds.are_over():
                break
            arrays, metrics = rounds.train(number, result.arrays, train_config)
            if arrays is None:
                continue
            result.arrays = arrays
            if metrics is not None:
                result.train_metrics_clientapp[number] = metrics
            if number < num_rounds:
                rounds.start_next(number + 1, arrays, train_config)
            if (figures := rounds.evaluate_on_nodes(number, arrays, evaluate_config)) is not None:
                result.evaluate_metrics_clientapp[number] = figures
            if evaluate_fn and (central := evaluate_fn(number, arrays)) is not None:
                figures = result.evaluate_metrics_serverapp[number] = central
            if figures is not None:
                rounds.post_evaluation(figures)
        ending = self.federation.finish()
        if ending["state"] == "FAILED":
            raise FederationFailed(ending["endReason"])
        return result


class BallastFedAvg(BallastStrategy, FedAvg):  # type: ignore[misc]
    """`BallastStrategy` around federated averaging. Further arguments are FedAvg's."""

    def __init__(
        self,
        federation: Federation,
        *,
        describe: Callable[[int], ClientInfo] | None = None,
        loss_key: str = "train_loss",
        accuracy_key: str = "train_accuracy",
        **options: Any,
    ) -> None:
        FedAvg.__init__(self, **options)
        super().__init__(federation, self, describe=describe, loss_key=loss_key, accuracy_key=accuracy_key)

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        if not isinstance(grid, ChosenNodes):
            raise BallastError(
                "another strategy's start() would run these rounds without Ballast; put Ballast outermost, as in "
                "BallastStrategy(federation, Wrapper(FedAvg(), ...)).start(...)"
            )
        messages: Iterable[Message] = super().configure_train(server_round, arrays, config, grid)
        return messages
