"""For Lightning: `Trainer(callbacks=[BallastCallback(), ModelCheckpoint(folder, save_last=True)])`."""

import math
import os
from typing import Any

from lightning.pytorch import Callback

from ballast_client import progress
from ballast_client.callbacks import DRAINED_STATUS, Pause


class BallastCallback(Callback):  # type: ignore[misc]
    """A save or a validation may take `pause_seconds`.

    In a drain it saves to `path`, and exits. By default that is where `fit(ckpt_path="last")` looks.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, pause_seconds: float = 3600) -> None:
        self._path, self._pause_seconds = path, pause_seconds
        self._pause = Pause()
        self._step_at_start = 0

    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        self._pause.end()
        self._step_at_start = trainer.global_step
        progress.report(trainer.global_step)

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        # Gradients that are still being accumulated would not be in the checkpoint.
        if trainer.global_step == self._step_at_start:
            return
        progress.report(trainer.global_step)
        if progress.should_stop():
            trainer.save_checkpoint(self._path or _last_checkpoint(trainer))
            trainer.strategy.barrier()
            raise SystemExit(DRAINED_STATUS)

    def on_validation_start(self, *_: Any) -> None:
        self._pause.begin(self._pause_seconds)

    def on_save_checkpoint(self, *_: Any) -> None:
        self._pause.begin(self._pause_seconds)

    def on_train_end(self, *_: Any) -> None:
        # No more steps will come, however long the rest of the script takes.
        self._pause.begin(math.inf)


def _last_checkpoint(trainer: Any) -> str:
    folder = getattr(trainer.checkpoint_callback, "dirpath", None) or trainer.default_root_dir
    return os.path.join(folder, "last.ckpt")
