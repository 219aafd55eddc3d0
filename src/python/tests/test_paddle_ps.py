"""A real parameter-server model. Paddle 3's CPU build cannot train one, so this needs an interpreter with 2.6.2."""

import os
import re
import signal
from pathlib import Path

import pytest
from processes import start_fixture, until  # noqa: F401

PYTHON = os.environ.get("BALLAST_TEST_PADDLE2")
pytestmark = pytest.mark.skipif(not PYTHON, reason="set BALLAST_TEST_PADDLE2 to a Python that has paddlepaddle 2.6.2")


def losses(run):
    """Of the program's latest start."""
    return [float(loss) for loss in re.findall(r"^loss (\d+\.\d{4})$", run.output.split("started as")[-1], re.M)]


def launch(start, job, mode, *options):
    run = ["ballast-run", "--job", job, "--restart", "--grace", 2, *options]
    program = ["--", PYTHON, Path(__file__).with_name("paddle_ps_worker.py"), mode]
    return start(*run, "--role", "server", *program), [start(*run, "--index", n, *program) for n in (0, 1)]


def kill_worker_0_once_it_has_learnt(workers):
    def wait_for(condition):
        def outputs():
            return "\n".join(each.output[-2000:] for each in workers)

        until(lambda: condition() or any(each.process.poll() is not None for each in workers), outputs)
        assert condition(), outputs()

    wait_for(lambda: all(len(losses(each)) > 5 and min(losses(each)) < 0.1 for each in workers))
    assert max(losses(workers[0]) + losses(workers[1])) > 2
    os.kill(int(re.findall(r"started as (\d+)\.", workers[0].output)[-1]), signal.SIGKILL)
    wait_for(lambda: workers[0].output.count("started as") == 2 and all(len(losses(each)) > 5 for each in workers))


def finish(client, job, server, workers, folder):
    """Returns how often each worker began to train."""
    (folder / "finish").touch()
    starts = [each.exits(0).count("started as") for each in workers]
    assert server.exits(0).count("server started") == 1
    assert client.call("GET", f"/jobs/{job}/roster")["outcome"] == "SUCCEEDED"
    return starts


@pytest.mark.parametrize("mode", ["async", "geo"])
def test_workers_that_wait_for_each_other_restart_together_and_keep_the_model(
    start, server, client, job, tmp_path, mode
):
    """Paddle 2.6.2 crashes in its own synchronous mode, so a barrier in each pass stands for that. GEO has its own."""
    gloo = {"glooEndpoint": f"127.0.0.1:{server.paddle_port}"} if mode == "async" else {}
    client.call("PUT", f"/jobs/{job}/roster", {"maxWorkers": 2, "servers": 1, **gloo})
    # The servers outlast this crash too, but they have no model yet, so worker 0 must still give them one.
    (tmp_path / "crash").touch()
    holder, workers = launch(start, job, mode)

    kill_worker_0_once_it_has_learnt(workers)

    assert finish(client, job, holder, workers, tmp_path) == [2, 2]
    assert max(losses(workers[0]) + losses(workers[1])) < 1


def test_worker_0_restarts_alone_by_choice_and_keeps_the_model_even_without_the_hook(start, client, job, tmp_path):
    client.call("PUT", f"/jobs/{job}/roster", {"maxWorkers": 2, "servers": 1})
    holder, workers = launch(start, job, "async", "--restart-scope", "self", "--no-hook")

    kill_worker_0_once_it_has_learnt(workers)

    assert finish(client, job, holder, workers, tmp_path) == [2, 1]
    assert max(losses(workers[0]) + losses(workers[1])[-5:]) < 1
