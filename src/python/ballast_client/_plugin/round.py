"""How the ranks of a replica come to one verdict. Ranks that disagreed would wait for each other's weights for ever."""

import pickle
from collections.abc import Callable, Sequence

from ballast_client._plugin.cycle import Cycle, Measured
from ballast_client._plugin.meter import Meter
from ballast_client._plugin.ranks import Ranks
from ballast_client._plugin.replica import Question, Replica
from ballast_client._plugin.verdict import Verdict

# Looking for the verdict makes the ranks wait for each other, so most steps do without.
_STEPS_BETWEEN_LOOKS = 4


class Round:
    """One cycle of each of an engine's models, from the question to the verdicts. All ranks make the same calls."""

    def __init__(
        self, ranks: Ranks, replicas: Sequence[Replica], meter: Meter, describe: Callable[[], list[Cycle]]
    ) -> None:
        """Only the leader calls `describe`. What `meter` has measured goes to the first replica's job."""
        self._ranks = ranks
        self._replicas = replicas
        self._meter = meter
        self._steps = 0
        self._questions: list[Question] = []
        self._fallbacks: list[Verdict] = []
        meter.leads = ranks.leads
        if ranks.leads:
            try:
                self._questions = [
                    replica.ask(cycle, meter.take() if replica is replicas[0] else Measured())
                    for replica, cycle in zip(replicas, describe(), strict=True)
                ]
            except Exception as error:
                self._fallbacks = [replica.without_ballast(error) for replica in replicas]

    def poll(self) -> list[Verdict] | None:
        """Call it once a step until it has the verdicts. It never waits for Ballast."""
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_LOOKS:
            return None
        if self._ranks.leads and not all(question.is_over() for question in self._questions):
            self._ranks.share(b"")
            return None
        return self.wait() or None

    def wait(self) -> list[Verdict]:
        if not self._ranks.leads:
            # The leader made this of its own objects. What came from Ballast was JSON.
            message = self._ranks.share(b"")
            return list(pickle.loads(message)) if message else []
        verdicts = self._fallbacks or list(map(Replica.verdict, self._replicas, self._questions))
        self._ranks.share(pickle.dumps(verdicts))
        if verdicts[0].sample:
            self._meter.start_sample()
        return verdicts
