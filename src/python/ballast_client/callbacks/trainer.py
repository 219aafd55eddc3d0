"""For Hugging Face's Trainer: `Trainer(..., callbacks=[BallastCallback()])`."""

import math
from typing import Any

import torch.distributed as dist
from transformers import TrainerCallback

from ballast_client import progress
from ballast_client.callbacks import DRAINED_STATUS, Pause


class BallastCallback(TrainerCallback):  # type: ignore[misc]
    """A save and an evaluation may together take `pause_seconds`. In a drain it saves a checkpoint, and exits."""

    def __init__(self, pause_seconds: float = 3600) -> None:
        self._pause_seconds = pause_seconds
        self._pause = Pause()
        self._stopping = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Skipping to a checkpoint's batch may be slow, and is over only when a step begins.
        self._pause.begin(self._pause_seconds)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._pause.end()
        progress.report(state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        progress.report(state.global_step)
        if progress.should_stop():
            self._stopping, control.should_save, control.should_evaluate = True, True, False
        self._allow_for(control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._allow_for(control)

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not (control.should_save or control.should_training_stop or args.save_strategy == "best"):
            self._pause.end()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._stopping:
            if dist.is_available() and dist.is_initialized():
                # A launcher ends all of a node's processes when one exits, and rank 0 may still be writing.
                dist.barrier()
            raise SystemExit(DRAINED_STATUS)
        if not control.should_training_stop:
            self._pause.end()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # No more steps will come, however long the rest of the script takes.
        self._pause.begin(math.inf)

    def _allow_for(self, control: Any) -> None:
        """Trainer has no call before a save or an evaluation, but its own callback has just asked for them."""
        if control.should_save or control.should_evaluate or control.should_training_stop:
            self._pause.begin(self._pause_seconds)
