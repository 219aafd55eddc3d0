from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from processes import until

from ballast_client import Refused
from ballast_client.collectives import CollectiveTimeout, GenerationEnded
from ballast_client.roster import Dismissed, Member, WaitTimeout


@pytest.fixture
def join(client, job):
    members = []

    def join(name, **roster):
        members.append(Member(client, job, name, endpoint=f"{name}:1", roster={"maxWorkers": 2, **roster}, watch=True))
        members[-1].join()
        return members[-1]

    yield join
    for member in members:
        member.leave()


def test_collectives_give_every_rank_the_same_answer(join):
    def work(member):
        assignment = member.wait()
        together = member.collectives(assignment.generation)
        together.barrier("ready")
        return together.all_gather("who", member.name), together.all_reduce("n", numpy.array([2**62, assignment.rank]))

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, [join("b"), join("a")])) == [(["a", "b"], [2**63, 1])] * 2


def test_timeouts_name_who_is_missing(join):
    first = join("a", expected=["a", "b"])
    with pytest.raises(WaitTimeout, match="not here: b"):
        first.wait(timeout=0)
    second = join("b")
    with pytest.raises(CollectiveTimeout, match=r"rank 1 \(b\)") as timeout:
        first.collectives(1).barrier("alone", timeout=0.1)
    assert timeout.value.missing == [1]
    second.leave()
    until(lambda: first.outdated(1), "the end of the generation went unnoticed")
    with pytest.raises(GenerationEnded):
        first.collectives(1).barrier("late")


def test_a_last_call_outlasts_the_timeout(join):
    assert join("a", minWorkers=1, lastCall="2s").wait(timeout=0).size == 1


def test_a_second_process_under_one_name_dismisses_the_first(join):
    first = join("a")
    join("a")
    until(lambda: first.dismissal, "the first was not dismissed")
    with pytest.raises(Dismissed, match="superseded"):
        first.wait()


def test_a_refusal_carries_the_servers_message(join):
    join("a")
    with pytest.raises(Refused, match="expects COLLECTIVE with 3 workers"):
        join("b", maxWorkers=3)
