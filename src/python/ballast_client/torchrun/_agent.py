"""What a rendezvous needs of torchrun's agent, and is not given: error output, the workers' end and signals."""

import contextlib
import inspect
import os
import re
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch.distributed.elastic.agent.server.api import RunResult, SimpleElasticAgent, WorkerState
from torch.distributed.elastic.multiprocessing.api import SignalException

from ballast_client.roster._output import ErrorOutput, last_lines, recorded_error

_DRAINING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1)
_LOG_BYTES = 64 * 1024


class Agent:
    """Wraps the two methods that an elastic agent implements to start and to watch its workers.

    `on_end` is called when the workers have ended. If it returns True they stopped for a drain, and the agent is
    told that they still run, so that it neither finishes nor spends one of its restarts.
    """

    def __init__(self, on_end: Callable[[], bool]) -> None:
        self.processes = 1
        self.failures: dict[int, Any] = {}
        self.drained = False
        self.signal = 0
        """One that told the agent to go while its workers ran. It takes effect in `obey_signal`."""
        self._on_end = on_end
        self._agent: Any = None
        self._errors: ErrorOutput | None = None
        self._handlers: dict[int, Any] = {}

    def attach(self) -> None:
        """Call it from a method that the agent has called."""
        frame = inspect.currentframe()
        while frame and not isinstance(frame.f_locals.get("self"), SimpleElasticAgent):
            frame = frame.f_back
        if frame and self._agent is None:
            agent = self._agent = frame.f_locals["self"]
            self.processes = agent.get_worker_group().spec.local_world_size
            self._start, self._watch = agent._start_workers, agent._monitor_workers
            agent._start_workers, agent._monitor_workers = self._start_workers, self._monitor_workers

    def obey_signal(self) -> None:
        """Gives the signals back to torchrun, and ends it as that would have if one has come."""
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        if self.signal:
            number = signal.Signals(self.signal)
            raise SignalException(f"Process {os.getpid()} got signal: {number}", sigval=number)

    def first_failure(self) -> tuple[int, str]:
        """The exit status and the error text of the worker that failed first."""
        rank, first = min(self.failures.items(), key=lambda each: each[1].timestamp)
        status = first.exitcode if first.exitcode >= 0 else 128 - first.exitcode
        return status, recorded_error(first.error_file_data) or last_lines(self._error_output(rank, first.local_rank))

    def _error_output(self, rank: int, local_rank: int) -> str:
        # Under --redirects or --tee, each worker has a file.
        if file := getattr(getattr(self._agent, "_pcontext", None), "stderrs", {}).get(local_rank):
            with contextlib.suppress(OSError), Path(file).open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
                return log.read().decode(errors="replace")
        # Otherwise they share one stream, in which torch marks the lines of each rank's traceback.
        return re.sub(rf"(?m)^\[rank(?!{rank}\])\d+\].*\n", "", self._errors.tail() if self._errors else "")

    def _start_workers(self, group: Any) -> Any:
        self.failures, self.drained, self._errors = {}, False, ErrorOutput()
        own = os.dup(2)
        os.dup2(self._errors.sink, 2)
        try:
            workers = self._start(group)
        finally:
            os.dup2(own, 2)
            os.close(own)
            os.close(self._errors.sink)
        # Torch sets its handlers each time that it starts workers.
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._on_signal) for number in _DRAINING}
        return workers

    def _monitor_workers(self, group: Any) -> Any:
        if not self.drained:
            result = self._watch(group)
            if result.state == WorkerState.HEALTHY:
                return result
            self.drained = self._on_end()
            if not self.drained:
                self.failures = result.failures
                self.obey_signal()
                return result
        return RunResult(state=WorkerState.HEALTHY)

    def _on_signal(self, number: int, _: object) -> None:
        # A second Ctrl-C does not wait.
        if number == self.signal == signal.SIGINT:
            self.obey_signal()
        self.signal = self.signal or number
