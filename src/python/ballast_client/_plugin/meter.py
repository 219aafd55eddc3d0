"""All that the leader measures between cycles, beside the engine's own counts."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ballast_client._plugin.cycle import Measured
from ballast_client._plugin.deployment import Phase
from ballast_client._plugin.sampling import Sampler
from ballast_client._plugin.timing import Timer, band_of


class Batch(NamedTuple):
    phase: Phase
    # Over all ranks, and 0 in a step that serves no request.
    tokens: int
    own_tokens: int


class Meter:
    """No method raises, even if what it calls does: after an error it measures no more."""

    def __init__(self, device: Any, log: logging.Logger) -> None:
        self.leads = False
        self._timer = Timer(device)
        self._sampler: Sampler | None = None
        self._batch: Batch | None = None
        self._log = log
        self._broken = False

    @property
    def samples(self) -> bool:
        return self._sampler is not None

    def install_sampler(self, install: Callable[[], Sampler | None]) -> None:
        """On every rank, as a router with a hook may run other kernels than one without."""
        with self._guard():
            self._sampler = install()
        self.start_sample()

    def start_sample(self) -> None:
        if self._is_on() and self._sampler:
            with self._guard():
                self._sampler.start()

    def begin_step(self) -> None:
        self._batch = None
        if self._is_on():
            with self._guard():
                if self._sampler:
                    self._sampler.begin_step()
                self._timer.begin()

    def note_batch(self, read: Callable[[], Batch]) -> None:
        """The first batch of a step is the model's, and a later one its draft's."""
        if self._is_on() and self._batch is None:
            with self._guard():
                self._batch = read()

    def end_step(self) -> None:
        batch, self._batch = self._batch, None
        if self._is_on() and batch and batch.tokens:
            with self._guard():
                self._timer.end(band_of(batch.phase, batch.tokens))
                if self._sampler:
                    self._sampler.end_step(batch.own_tokens)

    @contextlib.contextmanager
    def stall(self) -> Iterator[None]:
        """Serving stands still for what runs inside."""
        if self._is_on():
            with self._guard():
                self._timer.begin()
        yield
        if self._is_on():
            with self._guard():
                self._timer.end(None)

    def take(self) -> Measured:
        if self._is_on():
            with self._guard():
                return Measured(self._timer.take(), self._sampler.take() if self._sampler else None)
        return Measured()

    def _is_on(self) -> bool:
        return self.leads and not self._broken

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._broken = True
            self._log.exception("Ballast's plug-in stops timing steps and sampling routing")
