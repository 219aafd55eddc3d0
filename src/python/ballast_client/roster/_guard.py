"""A small process that kills a launcher's program if the launcher dies, since the program's rank then goes to another.

The kernel can do that only for a direct child. The guard knows all the others by the progress file in their
environment, whichever shell started them. It runs as a script, with only the standard library.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

_SWEEPS = 5


class Guard:
    def __init__(self, folder: Path) -> None:
        command = [sys.executable, "-I", "-S", __file__, str(folder), str(os.getpgrp())]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )

    def close(self, kill: bool) -> None:
        """Ends the guard, which first kills what is left of the program if `kill` says so."""
        if self._process.returncode is None:
            self._process.communicate(b"" if kill else b"the program has ended")


def _program_pids(folder: str) -> list[int]:
    marker = os.fsencode(f"\0BALLAST_PROGRESS_FILE={folder}/")
    pids = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if marker in b"\0" + environment.read_bytes():
                pids.append(int(environment.parent.name))
    return pids


def _guard(folder: str, launchers_group: int) -> None:
    if sys.stdin.buffer.read():
        return
    # A process may start another while it is being killed.
    for _ in range(_SWEEPS):
        for pid in _program_pids(folder):
            with contextlib.suppress(OSError):
                # Its group may hold a child that has changed its own environment.
                if (group := os.getpgid(pid)) != launchers_group:
                    os.killpg(group, signal.SIGKILL)
                os.kill(pid, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _guard(sys.argv[1], int(sys.argv[2]))
