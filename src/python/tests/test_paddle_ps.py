"""A real parameter-server model. Paddle 3's CPU build cannot train one, so this needs an interpreter with 2.6.2."""

import os
import re
import signal
from pathlib import Path

import pytest
from processes import start_fixture, until  # noqa: F401

PYTHON = os.environ.get("BALLAST_TEST_PADDLE2")


def losses(run):
    return [float(loss) for loss in re.findall(r"^loss (\d+\.\d{4})$", run.output, re.MULTILINE)]


@pytest.mark.skipif(not PYTHON, reason="set BALLAST_TEST_PADDLE2 to a Python that has paddlepaddle 2.6.2")
def test_the_model_outlives_a_worker_and_the_server_stops_at_the_end(start, client, job, tmp_path):
    run = ["ballast-run", "--job", job, "--workers", 2, "--servers", 1, "--restart", "--grace", 2]
    program = ["--", PYTHON, Path(__file__).with_name("paddle_ps_worker.py")]
    server = start(*run, "--role", "server", *program)
    first, second = (start(*run, "--index", index, *program) for index in (0, 1))
    until(lambda: losses(second) and losses(second)[-1] < 0.05, lambda: second.output + server.output, 120)
    assert max(losses(first) + losses(second)) > 0.5

    os.kill(int(re.findall(r"started as (\d+)\.", second.output)[0]), signal.SIGKILL)
    second.says("will start again")
    before = len(losses(second))
    until(lambda: len(losses(second)) > before + 10, lambda: second.output, 120)
    assert max(losses(second)[before:]) < 0.2

    (tmp_path / "finish").touch()
    assert [each.exits(0).count("started as") for each in (first, second)] == [1, 2]
    assert server.exits(0).count("server started") == 1
    assert client.call("GET", f"/jobs/{job}/roster")["outcome"] == "SUCCEEDED"
