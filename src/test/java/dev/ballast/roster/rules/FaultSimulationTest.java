package dev.ballast.roster.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.roster.rules.members.Departure;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.FailureReport;
import dev.ballast.roster.rules.supervision.Goodput;
import dev.ballast.roster.rules.supervision.Incident;
import dev.ballast.roster.rules.supervision.Outcome;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Takes simulated jobs through random faults, whose reports come in a random order, and compares the roster with the truth. */
class FaultSimulationTest {
    private static final int FAULTS = 12;
    private static final String BROKEN = "RuntimeError: Connection closed by peer";
    private static final String TIMEOUT = "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=11)";

    private enum Fault {
        CRASH(Cause.CRASH),
        CRASH_OF_ALL(Cause.CRASH),
        LOST_NODE(Cause.LOST_MEMBER),
        HANG(Cause.HANG),
        HANG_THAT_CLEARS(Cause.HANG),
        HANG_AT_START(Cause.HANG),
        COLLECTIVE_TIMEOUT(Cause.HANG),
        STRAGGLER(Cause.STRAGGLER),
        PREEMPTION(Cause.PREEMPTED);

        private final Cause cause;

        Fault(Cause cause) {
            this.cause = cause;
        }
    }

    @Property(seed = "28", tries = 60)
    void noHealthyMemberIsChargedAndEverySecondIsAccountedFor(@ForAll long seed) {
        SimulatedJob job = new SimulatedJob(new Random(seed));
        job.start(null);
        for (int count = 0; count < FAULTS; count++) {
            job.train(70 + job.random.nextInt(50), null);
            Fault fault = Fault.values()[job.random.nextInt(Fault.values().length)];
            String victim = job.workers().get(0);
            Map<String, Member> before = Map.copyOf(job.data.members());
            long known = job.data.run().incidents().count();
            inject(job, fault, victim);

            before.forEach((name, member) -> {
                if (!name.equals(victim) || fault == Fault.PREEMPTION || fault == Fault.CRASH_OF_ALL) {
                    assertThat(job.data.member(name).health().failures())
                            .as("charges of %s after a %s of %s", name, fault, victim)
                            .isEqualTo(member.health().failures());
                }
            });
            assertNamed(job, fault, victim, known);
        }
        job.train(60, null);
        job.workers().forEach(name -> job.programEnds(name, roster -> roster.leave(name, null, Departure.FINISHED, 0)));

        Goodput goodput = job.data.run().booked();
        double lost = goodput.lostSeconds().values().stream()
                .mapToDouble(Double::doubleValue)
                .sum();
        assertThat(job.data.run().outcome()).isEqualTo(Outcome.SUCCEEDED);
        assertThat(goodput.trainingSeconds() + lost + goodput.unmeasuredSeconds())
                .isCloseTo((double) job.now.getEpochSecond(), within(0.1));
        assertThat(job.incidents.values().stream()
                        .mapToDouble(Incident::lostSeconds)
                        .sum())
                .isCloseTo(lost - goodput.lostSeconds().get(Cause.STARTUP), within(0.1));
        assertThat(goodput.trainingSeconds()).isCloseTo((double) job.bestStep, within(1.0 * FAULTS));
    }

    /** Without marked waits, ranks that stop at one step cannot be told apart, and nobody may be named. */
    private static void assertNamed(SimulatedJob job, Fault fault, String victim, long known) {
        List<Incident> fresh = Stream.concat(
                        job.incidents.values().stream(),
                        Stream.ofNullable(job.data.run().incidents().restart()))
                .filter(incident -> incident.number() > known && incident.cause() != Cause.REGROUP)
                .toList();
        assertThat(fresh).extracting(Incident::member).as("%s", fault).isSubsetOf(victim, null);
        boolean knowable =
                job.marksWaits || fault == Fault.CRASH || fault == Fault.LOST_NODE || fault == Fault.PREEMPTION;
        if (knowable && fault != Fault.CRASH_OF_ALL) {
            assertThat(fresh).as("%s", fault).singleElement().satisfies(incident -> {
                assertThat(incident.member()).isEqualTo(victim);
                assertThat(incident.cause()).isEqualTo(fault.cause);
                assertThat(incident.rank()).isNotNull();
            });
        }
    }

    private static void inject(SimulatedJob job, Fault fault, String victim) {
        long generation = job.data.generation().number();
        switch (fault) {
            case CRASH -> endPrograms(job, Map.of(victim, "RuntimeError: uncorrectable ECC error"), false);
            case CRASH_OF_ALL ->
                endPrograms(
                        job,
                        job.workers().stream()
                                .collect(Collectors.toMap(
                                        name -> name, name -> "[rank" + name.substring(1) + "]: KeyError: 'lr'")),
                        false);
            case LOST_NODE -> loseNode(job, victim);
            case HANG -> hang(job, victim);
            case HANG_AT_START -> {
                job.workers().forEach(name -> job.programEnds(name, roster -> {}));
                job.commit(roster -> roster.regroup(generation, "it was asked for"));
                job.start(victim);
                hang(job, victim);
            }
            case HANG_THAT_CLEARS -> {
                job.waitFor(victim);
                job.pass(70 + job.random.nextInt(100));
                job.train(10, null);
            }
            case COLLECTIVE_TIMEOUT -> {
                job.waitFor(victim);
                job.pass(10 + job.random.nextInt(100));
                endPrograms(job, Map.of(peersOf(job, victim).get(0), TIMEOUT), false);
            }
            case STRAGGLER -> {
                job.train(job.marksWaits ? 20 : 0, victim);
                job.train(20, null);
            }
            case PREEMPTION -> preempt(job, victim);
        }
        if (job.data.generation().number() != generation) {
            job.start(null);
        }
    }

    private static void hang(SimulatedJob job, String victim) {
        job.waitFor(victim);
        job.pass(130);
        List<String> named = job.data.run().alarms().hung();
        assertThat(named).contains(victim);
        endPrograms(job, named.stream().collect(Collectors.toMap(name -> name, name -> "Thread 1: in load")), true);
    }

    private static void loseNode(SimulatedJob job, String victim) {
        job.vanish(victim);
        peersOf(job, victim).forEach(peer -> fail(job, job.data.generation().number(), peer, BROKEN, false));
        job.pass(5);
        job.commit(Roster::endRollCall);
        job.addMember();
    }

    /** Some programs end with errors of their own. Each of the others loses its connections, or is stopped by its launcher. */
    private static void endPrograms(SimulatedJob job, Map<String, String> errors, boolean hung) {
        long generation = job.data.generation().number();
        List<String> stopped = new ArrayList<>();
        // Nobody loses a connection to a rank that waits for a timeout before that has ended.
        List<String> order = job.workers().stream()
                .sorted(Comparator.comparing(name -> !TIMEOUT.equals(errors.get(name))))
                .toList();
        for (String name : order) {
            if (errors.containsKey(name) || job.random.nextBoolean()) {
                fail(job, generation, name, errors.getOrDefault(name, BROKEN), hung && errors.containsKey(name));
            } else {
                stopped.add(name);
            }
        }
        job.pass(2);
        List.copyOf(job.data.members().keySet()).forEach(name -> job.commit(roster -> roster.confirm(name)));
        stopped.forEach(job::vanish);
    }

    private static void fail(SimulatedJob job, long generation, String name, String lastLines, boolean hung) {
        FailureReport report = new FailureReport(
                generation, null, hung ? 124 : 1, hung, lastLines, FailureReport.Next.RESTART_ALL, null);
        job.programEnds(name, roster -> roster.fail(name, null, report));
    }

    private static void preempt(SimulatedJob job, String victim) {
        long generation = job.data.generation().number();
        job.commit(roster -> roster.preempt(victim, null));
        long furthest = 0;
        for (String name : job.workers()) {
            long offer = job.step + 1 + job.random.nextInt(2);
            furthest = Math.max(furthest, offer);
            job.commit(roster -> roster.answerDrain(name, null, generation, offer, false));
        }
        assertThat(job.data.phase().drain().stopStep()).isEqualTo(furthest);
        job.train((int) (furthest - job.step), null);
        job.pass(5 + job.random.nextInt(20));
        if (job.random.nextBoolean()) {
            job.save();
            job.workers()
                    .forEach(name -> job.programEnds(name, roster -> {
                        if (name.equals(victim)) {
                            roster.leave(name, null, Departure.PREEMPTED, 143);
                        } else {
                            roster.answerDrain(name, null, generation, null, true);
                        }
                    }));
        } else {
            // Its platform kills it in the middle of the save.
            job.vanish(victim);
            peersOf(job, victim).forEach(peer -> fail(job, generation, peer, BROKEN, false));
            job.pass(60);
            job.commit(roster -> roster.silence(List.of(victim)));
        }
        job.addMember();
    }

    private static List<String> peersOf(SimulatedJob job, String member) {
        return job.workers().stream().filter(name -> !name.equals(member)).toList();
    }
}
