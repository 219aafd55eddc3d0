"""The user's test of a node."""

import contextlib
import logging
import os
import signal
import subprocess
import tempfile

from ballast_client.roster._output import last_lines

log = logging.getLogger("ballast_client")

CHECK_SECONDS = 300.0


def check_node(command: str, timeout: float) -> str | None:
    """Runs a shell command. Returns why the node is unfit, or None if the command exits with 0 in time."""
    log.info("checking this node")
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            status = process.wait(timeout)
            if status == 0:
                return None
            verdict = f"The check exited with {status}"
        except subprocess.TimeoutExpired:
            verdict = f"The check did not end within {timeout:g} s"
        finally:
            # Nothing waits for it after this, as a check that is stuck in a driver cannot be killed.
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(max(0, output.seek(0, os.SEEK_END) - 65536))
        return last_lines(f"{output.read().decode(errors='replace')}\n{verdict}")
