import contextlib
import json
import sys

import pytest
from processes import start_fixture  # noqa: F401

from ballast_client.roster import Assignment, Member
from ballast_client.roster._monitor import Monitor
from ballast_client.roster._output import last_lines
from ballast_client.run._environment import environments

STEPPER = """
import os, time
from ballast_client import progress

def stuck_in_the_loader():
    time.sleep(600)

for step in range(4):
    progress.report(step)
    time.sleep(0.3)
if os.environ["BALLAST_GENERATION"] == "1":
    if os.environ["BALLAST_MEMBER"] == "b":
        stuck_in_the_loader()
    with progress.waiting():
        time.sleep(600)
"""
SHOW = ["sh", "-c", 'echo "$BALLAST_MEMBER runs as $$."; until [ -e "end-$BALLAST_MEMBER" ]; do sleep 0.1; done']


def roster(client, job):
    return client.call("GET", f"/jobs/{job}/roster")


def test_a_failed_run_keeps_the_last_lines_and_each_status(start, client, job):
    run = ["ballast-run", "--job", job, "--workers", 2, "--lease", 90, "--name"]
    good = start(*run, "a", "--", "true")
    bad = start(*run, "b", "--", "sh", "-c", r"seq 99999 >&2; printf '\033[31mECC\0 error \377\n' >&2; exit 3")
    good.exits(0)
    assert "99999\n" in bad.exits(3)
    status = roster(client, job)
    assert (status["outcome"], status["exitStatuses"], status["spec"]["lease"]) == ("FAILED", {"a": 0, "b": 3}, "90s")
    assert status["failure"]["lastLines"].endswith("99999\nECC error \ufffd")


def test_an_exception_in_a_members_block_fails_the_run(client, job):
    member = Member(client, job, "a", endpoint="a:1", roster={"maxWorkers": 1})
    with contextlib.suppress(ZeroDivisionError), member:
        print(1 / member.wait().index)
    assert "ZeroDivisionError" in roster(client, job)["failure"]["lastLines"]


def test_a_hung_program_is_named_with_its_stack_and_restarted(start, client, job):
    run = ["ballast-run", "--job", job, "--workers", 2, "--hang-timeout", 6, "--restart", "--name"]
    runs = [start(*run, name, "--", sys.executable, "-c", STEPPER) for name in "ab"]
    assert ["stuck_in_the_loader" in each.exits(0) for each in runs] == [False, True]
    status = roster(client, job)
    assert (status["outcome"], status["failure"]["member"], status["failure"]["cause"]) == ("SUCCEEDED", "b", "HANG")
    assert "stuck_in_the_loader" in status["failure"]["lastLines"]
    assert status["goodput"]["lostSeconds"]["HANG"] > 4
    [incident] = client.call("GET", f"/jobs/{job}/roster/incidents")["items"]
    assert incident["lostSeconds"] == pytest.approx(status["goodput"]["lostSeconds"]["HANG"], abs=0.01)


def test_a_process_that_has_ended_holds_nobody_back(start, client, job):
    steps = "import sys, time; from ballast_client import progress\n"
    steps += "for step in range(int(sys.argv[1])): progress.report(step); time.sleep(0.1)"
    script = ["sh", "-c", '"$0" -c "$1" 3; sleep 5; "$0" -c "$1" 60', sys.executable, steps]
    start("ballast-run", "--job", job, "--workers", 1, "--hang-timeout", 4, "--on-hang", "stop", "--", *script).exits(0)
    assert client.call("GET", f"/jobs/{job}/roster/incidents")["items"] == []


def test_a_survivor_is_not_charged_for_a_lost_peer(start, client, job, tmp_path):
    program = (
        "echo up in $BALLAST_GENERATION; [ $WORLD_SIZE = 1 ] && exit; until [ -e lost ]; do sleep 0.1; done; exit 1"
    )
    run = ["ballast-run", "--job", job, "--workers", "1:2", "--restart", "--max-failures", 0, "--name"]
    survivor, peer = (start(*run, name, "--", "sh", "-c", program) for name in "ab")
    survivor.says("up in 1")
    peer.process.kill()
    peer.process.wait()
    (tmp_path / "lost").touch()
    assert "up in 2" in survivor.exits(0)
    assert (roster(client, job)["failure"]["member"], roster(client, job)["outcome"]) == ("b", "SUCCEEDED")


def test_a_server_outlives_a_lost_worker_and_stops_after_the_last(start, client, job, tmp_path):
    run = ["ballast-run", "--job", job, "--workers", 2, "--servers", 1, "--restart", "--restart-scope", "self"]
    run += ["--grace", 1, "--name"]
    server = start(*run, "s", "--role", "server", "--", *SHOW)
    first, second = (start(*run, name, "--", *SHOW) for name in "ab")
    for each in (server, first, second):
        each.says("runs as")
    second.process.kill()
    successor = start(*run, "b", "--", *SHOW)
    successor.says("in generation 2")
    for name in "ab":
        (tmp_path / f"end-{name}").touch()
    assert [each.exits(0).count("runs as") for each in (first, successor, server)] == [1, 1, 1]
    assert roster(client, job)["outcome"] == "SUCCEEDED"


def test_a_run_that_is_closed_for_good_starts_nothing_again(start, client, job):
    run = ["ballast-run", "--job", job, "--workers", 1, "--", *SHOW]
    first = start(*run)
    first.says("runs as")
    client.call("POST", f"/jobs/{job}/roster/close", {"generation": 1, "stayClosed": True})
    first.exits(0)
    assert "runs as" not in start(*run).exits(0)


def test_processes_of_one_node_get_adjacent_ranks(start, job):
    run = ["ballast-run", "--job", job, "--workers", 2, "--nproc-per-node"]
    show = ["--", "sh", "-c", 'echo "<$RANK of $WORLD_SIZE, npu $FLAGS_selected_npus>"']
    first = start(*run, 2, "--endpoint", "node-a", *show)
    first.says("1 of 2 workers")
    assert "--nproc-per-node is '3' here but '2'" in start(*run, 3, *show).exits(2)
    output = start(*run, 2, "--endpoint", "node-b", *show).exits()
    assert sorted(line for line in output.splitlines() if line[0] == "<") == ["<2 of 4, npu 0>", "<3 of 4, npu 1>"]
    assert start("ballast-run", "--version").exits().startswith("ballast-run 0.")


def test_an_ascend_host_gets_paddles_variables_for_it(tmp_path):
    """An empty file stands in for the device."""
    (tmp_path / "davinci_manager").touch()
    given = {"PADDLE_GLOBAL_RANK": "3", "LOCAL_RANK": "3", "PADDLE_TRAINER_ENDPOINTS": ""}
    assignment = Assignment(1, "WORKER", 3, 3, 4, [], [], given)
    [env] = environments({"XPU_VISIBLE_DEVICES": "5"}, assignment, 1, tmp_path, devices=tmp_path)
    assert (env["FLAGS_selected_npus"], env["FLAGS_selected_xpus"]) == ("3", "0")
    assert (env["PADDLE_DISTRI_BACKEND"], env["PADDLE_XCCL_BACKEND"]) == ("xccl", "npu")


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("120", 120),
        ("\ufeff 120\t31.5\r\n", 120),
        ("1.2e2", 120),
        (json.dumps({"step": 120}), 120),
        ("step 120", None),
        ("120,5", None),
        ("120 nan", None),
        ("-1", None),
    ],
)
def test_a_progress_file_in_any_language(client, job, caplog, text, step):
    with Member(client, job, "a", endpoint="a:1", roster={"maxWorkers": 1}) as member:
        member.wait()
        with contextlib.closing(Monitor(member)) as monitor:
            (monitor.folder / "progress").write_text(text)
            monitor.read()
            monitor.read()
    assert roster(client, job)["step"] == step
    assert ("write a step" in caplog.text) == (step is None)


def test_a_progress_bar_keeps_only_its_last_state():
    assert last_lines("a\r\n 1%\r 2%\r99%\nboom\n") == "a\n99%\nboom"
