"""Work on daemon threads, which do not keep the process from ending."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from ballast_client.client import BallastError, log

T = TypeVar("T")


def in_background(call: Callable[[], T]) -> "Future[T]":
    """A call that its caller can stop waiting for."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="ballast", daemon=True).start()
    return future


def repeat(
    what: str,
    attempt: Callable[[], float | None],
    stop: threading.Event,
    *,
    first_pause: float = 0.0,
    retry_pause: float = 1.0,
) -> threading.Thread:
    """Calls `attempt` until `stop` is set or it returns None. Otherwise it returns the seconds to pause.

    No exception ends the loop. `what` names the work in the log, which gets each kind of failure once until an attempt
    succeeds again.
    """

    def run() -> None:
        pause: float | None = first_pause
        logged: set[type[Exception]] = set()
        while pause is not None and not stop.wait(pause):
            try:
                pause = attempt()
            except Exception as error:
                pause = retry_pause
                if type(error) not in logged and not stop.is_set():
                    logged.add(type(error))
                    unexpected = not isinstance(error, BallastError)
                    log.warning("%s failed, and will be tried again: %s", what, error, exc_info=unexpected)
            else:
                logged.clear()

    thread = threading.Thread(target=run, name=f"ballast: {what}", daemon=True)
    thread.start()
    return thread
