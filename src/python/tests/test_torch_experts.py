import json
import sys
from pathlib import Path

import pytest
from processes import start_fixture  # noqa: F401


def test_adamw_loses_nothing_across_rearrangements_and_a_restart(start, client, job, tmp_path):
    for name, ranks in ((job, 2), (f"{job}-plain", 2), (f"{job}-wide", 4)):
        shape = {"layers": 2, "experts": 16, "ranks": ranks, "slots": 20, "trigger": "MANUAL"}
        client.call("PUT", f"/jobs/{name}/experts", shape)
    flags = ["--job", job, "--workers", 1, "--nproc-per-node", 2, "--restart", "--max-failures", 1]

    start("ballast-run", *flags, "--", sys.executable, Path(__file__).with_name("moe_worker.py")).exits()

    first, second = (json.loads((tmp_path / f"result-{number}").read_text()) for number in (1, 2))
    assert first["plain"][-1] < first["plain"][0] * 0.8
    assert first["moved"] > 0
    assert first["before"] == pytest.approx(first["plain"][:40], abs=1e-9)
    assert second["resharded"]
    assert second["after"] == pytest.approx(first["plain"][20:], abs=1e-9)
    assert second["equal"]
    assert "on 4 ranks, but 2 are running" in second["refusal"]
