"""Pre-emptions, and the end of a whole run, with real launchers."""

import signal
import sys

import pytest
from processes import start_fixture, until  # noqa: F401

# Files make its ranks step in lockstep, as a collective would, and as fast as they can.
LOCKSTEP = """
import os, pathlib, time
from ballast_client import progress
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
saved = pathlib.Path(f"saved-{rank}")
step = int(saved.read_text()) if saved.exists() else 0
print("from", step, flush=True)
while True:
    progress.report(step)
    if progress.should_stop():
        time.sleep(1 if rank == 0 else 0)
        saved.write_text(str(step))
        break
    os.close(os.open(f"at-{rank}-{step}", os.O_CREAT | os.O_EXCL))
    while not all(os.path.exists(f"at-{peer}-{step}") for peer in range(size)):
        time.sleep(0.002)
    step += 1
"""


def roster(client, job, path=""):
    return client.call("GET", f"/jobs/{job}/roster{path}")


@pytest.mark.parametrize("launcher", ["ballast-run", "torchrun"])
def test_all_ranks_save_at_one_step_and_none_is_done_twice(start, server, client, job, tmp_path, launcher):
    (tmp_path / "train.py").write_text(LOCKSTEP)

    def launch(name):
        if launcher == "ballast-run":
            flags = ["--job", job, "--workers", 2, "--nproc-per-node", 2, "--restart", "--name", name]
            return start("ballast-run", *flags, "--", sys.executable, "train.py")
        flags = [
            "--nnodes=2",
            "--nproc-per-node=2",
            "--rdzv-backend=ballast",
            f"--rdzv-endpoint=127.0.0.1:{server.port}",
        ]
        return start(
            sys.executable,
            "-m",
            "torch.distributed.run",
            *flags,
            f"--rdzv-id={job}",
            f"--rdzv-conf=name={name}",
            "train.py",
        )

    def reached():
        return max((int(file.name[5:]) for file in tmp_path.glob("at-0-*")), default=0)

    def saved():
        [step] = {int((tmp_path / f"saved-{rank}").read_text()) for rank in range(4)}
        return step

    first, second = launch("a"), launch("b")
    until(lambda: reached() > 20, lambda: first.output)
    second.process.send_signal(signal.SIGUSR1)
    second.exits(128 + signal.SIGUSR1 if launcher == "ballast-run" else 1)
    second = launch("b")
    until(lambda: roster(client, job)["generation"] == 2, lambda: first.output)
    resumed = saved()
    until(lambda: reached() > resumed + 20, lambda: first.output)
    client.call("POST", f"/jobs/{job}/roster/close", {"generation": 2, "stayClosed": True})
    assert f"from {resumed}" in first.exits(0)
    second.exits(0)

    assert saved() > resumed + 20
    incidents = roster(client, job, "/incidents")["items"]
    assert [(each["cause"], each["member"]) for each in incidents] == [("REGROUP", None), ("PREEMPTED", "b")]
    assert roster(client, job)["outcome"] == "CANCELLED"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_program_that_is_preempted_in_its_first_step_saves(start, job, number):
    program = f"""
import itertools, os
from ballast_client import progress
for step in itertools.count():
    progress.report(step)
    if progress.should_stop():
        break
    if step == 0:
        os.kill(os.getppid(), {number:d})
print("saved")
"""
    run = start("ballast-run", "--job", job, "--workers", 1, "--", sys.executable, "-c", program)
    assert "saved\n" in run.exits(128 + number)


def test_the_peers_of_a_program_that_never_asks_are_signalled_while_it_saves(start, client, job, tmp_path):
    save = "touch got-$RANK; until [ -e got-0 ]; do sleep 0.1; done; exit 0"
    script = f"trap '{save}' TERM; echo up; while :; do sleep 0.1; done"
    run = ["ballast-run", "--job", job, "--workers", 2, "--restart", "--index"]
    runs = [start(*run, index, "--", "sh", "-c", script) for index in (0, 1)]
    for each in runs:
        each.says("up\n")
    runs[1].process.terminate()
    runs[1].exits(128 + signal.SIGTERM)
    assert roster(client, job)["failure"] is None


def test_a_signal_is_not_kept_from_a_program_that_has_hung(start, job):
    program = "import time; from ballast_client import progress\n"
    program += "for step in range(3): progress.report(step); progress.should_stop(); time.sleep(1 + step // 2 * 600)"
    run = start("ballast-run", "--job", job, "--workers", 1, "--hang-timeout", 3, "--", sys.executable, "-c", program)
    run.says("has hung")
    run.process.terminate()
    run.exits(128 + signal.SIGTERM)


def test_a_program_that_ends_on_a_warning_has_not_succeeded(start, client, job):
    script = "trap 'exit 0' USR1; echo up; while :; do sleep 0.1; done"
    run = start("ballast-run", "--job", job, "--workers", 1, "--", "sh", "-c", script)
    run.says("up\n")
    run.process.send_signal(signal.SIGUSR1)
    run.exits(128 + signal.SIGUSR1)
    assert roster(client, job)["outcome"] == "CANCELLED"


@pytest.mark.parametrize(("flags", "generations"), [([], 4), (["--fatal-exit-codes", "2, 42"], 1)])
def test_a_broken_program_fails_the_run_and_releases_every_launcher(start, client, job, flags, generations):
    run = ["ballast-run", "--job", job, "--workers", 2, "--restart", *flags, "--index"]
    runs = [start(*run, 0, "--", "sleep", 600), start(*run, 1, "--", "sh", "-c", "exit 42")]
    assert "failed after" in runs[0].exits(1)
    runs[1].exits(42)
    assert (roster(client, job)["outcome"], roster(client, job)["generation"]) == ("FAILED", generations)


def test_a_late_member_does_not_repeat_the_run(start, client, job):
    run = ["ballast-run", "--job", job, "--workers", "1:2", "--last-call", 0, "--name"]
    assert "trained" in start(*run, "a", "--", "echo", "trained").exits(0)
    assert "trained" not in start(*run, "b", "--", "echo", "trained").exits(0)
    assert roster(client, job)["outcome"] == "SUCCEEDED"


def test_a_node_that_fails_its_check_gives_its_place_to_a_spare(start, client, job, tmp_path):
    run = ["ballast-run", "--job", job, "--workers", 1, "--restart", "--check-timeout", 5, "--check"]
    assert "did not end within 5 s" in start(*run, "sleep 600", "--", "true").exits(1)
    sick = start(
        *run,
        "echo Xid 79; ! [ -e broken ]",
        "--",
        "sh",
        "-c",
        "echo up; until [ -e broken ]; do sleep 0.1; done; exit 1",
    )
    sick.says("up\n")
    spare = start(*run, "true", "--", "true")
    spare.says("is a spare")
    (tmp_path / "broken").touch()
    sick.exits(1)
    assert "in generation 2" in spare.exits(0)
    assert roster(client, job, "/incidents")["items"][0]["lastLines"] == "Xid 79\nThe check exited with 1"
