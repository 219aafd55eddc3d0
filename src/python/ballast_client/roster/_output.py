"""A program's error output, and the part of it that goes into the report of a failure."""

import contextlib
import fcntl
import math
import os
import re
import termios
import threading
import time
import tty

_FLUSH_SECONDS = 2.0
_TAIL_BYTES = 64 * 1024
_CHARACTERS_SENT = 4000
_LINES_SENT = 30
_NATIVE_FRAME = re.compile(r"(\[rank\d+\]: ?)?frame #\d+: ")
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class ErrorOutput:
    """Passes what is written to `sink` on to our own error output, and keeps the end of it.

    Close `sink` once the program has it.
    """

    def __init__(self) -> None:
        self.closed_at = math.inf
        self._tail = b""
        source, self.sink = _channel()
        self._copier = threading.Thread(target=self._copy, args=(source, os.dup(2)), daemon=True)
        self._copier.start()

    def flush(self) -> None:
        """Waits for the rest, but not for long, as a child that the program left running keeps the channel open."""
        self._copier.join(_FLUSH_SECONDS)

    def tail(self) -> str:
        self.flush()
        return self._tail.decode(errors="replace")

    def _copy(self, source: int, target: int) -> None:
        # A terminal ends with an error where a pipe ends with nothing.
        with contextlib.suppress(OSError), open(source, "rb", buffering=0) as channel:
            while chunk := channel.read(_TAIL_BYTES):
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
                with contextlib.suppress(OSError):
                    while chunk:
                        chunk = chunk[os.write(target, chunk) :]
        self.closed_at = time.monotonic()
        os.close(target)


def _channel() -> tuple[int, int]:
    """A terminal if ours is one, so that the program keeps its colours and progress bars."""
    if not os.isatty(2):
        return os.pipe()
    source, sink = os.openpty()
    tty.setraw(sink)
    fcntl.ioctl(sink, termios.TIOCSWINSZ, fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8)))
    return source, sink


def last_lines(output: str) -> str:
    """The end of a program's output as plain text. A progress bar keeps only its last state."""
    lines = [_UNPRINTABLE.sub("", line.rstrip("\r").rpartition("\r")[2]) for line in output.split("\n")]
    # The C++ stack that torch prints after NCCL's errors would crowd out the error itself.
    kept = [line for line in lines if line.strip() and not _NATIVE_FRAME.match(line)]
    return "\n".join(kept[-_LINES_SENT:])[-_CHARACTERS_SENT:]


def innermost_frames(stacks: str) -> str:
    """Each thread's stack cut to its top, so that the report of a hang has room for all of them."""
    return re.sub(r"((?:  File .*\n){12})(?:  File .*\n)+", r"\1", stacks)[-_CHARACTERS_SENT:]


def recorded_error(record: object) -> str:
    """The traceback in an error file of torch's @record, or nothing."""
    message = record.get("message") if isinstance(record, dict) else None
    if not isinstance(message, dict):
        return ""
    return last_lines(str(message.get("extraInfo", {}).get("py_callstack") or message.get("message", "")))
