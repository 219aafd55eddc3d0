package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.MemoryJob;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.loads.LoadIngestion;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Trigger;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.ranks.RankCalls;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.OperatorCommands;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Function;

/** The real rules against ranks that crash, lag and fail, an operator who meddles, and a network that loses, delays and repeats. */
final class DeliverySimulation {
    private static final int LAYERS = 3;
    private static final int EXPERTS = 6;
    private static final int MOST_RANKS = 6;
    private static final int TICKS = 600;
    private static final int TICKS_TO_RECOVER = 6_000;

    private final SplittableRandom random;
    private final MemoryJob stored;
    private final SimulatedRank[] processes = new SimulatedRank[MOST_RANKS];
    private final Invariants invariants = new Invariants(processes);
    private final List<Runnable> inTransit = new ArrayList<>();
    private final Map<String, Integer> seen;
    private boolean faulty = true;
    private int straggler = -1;
    private int tick;
    private int started;

    /** {@code seen} counts what happened, so that a test can tell that the hard cases were reached. */
    DeliverySimulation(long seed, Map<String, Integer> seen) {
        this.random = new SplittableRandom(seed);
        this.seen = seen;
        Duration deadline = Duration.ofSeconds(120);
        this.stored = new MemoryJob(
                MemoryJob.settings(Map.of(
                        "layers",
                        LAYERS,
                        "denseLayers",
                        Set.of(0),
                        "experts",
                        EXPERTS,
                        "ranks",
                        4,
                        "slots",
                        12,
                        "trigger",
                        random.nextBoolean() ? TriggerMode.AUTO : TriggerMode.MANUAL,
                        "reportDeadline",
                        deadline,
                        "stageDeadline",
                        deadline,
                        "switchDeadline",
                        Duration.ofSeconds(40))),
                new TwoPhaseCommit());
    }

    void run() {
        while (tick < TICKS) {
            meddle();
            advance();
        }
        faulty = false;
        straggler = -1;
        stored.run(job -> Declarations.pause(job, true));
        while (!inTransit.isEmpty() || !invariants.atRest(stored.read())) {
            if (tick > TICKS + TICKS_TO_RECOVER) {
                throw new AssertionError("the job does not come to rest once the faults stop: "
                        + stored.read().holdings());
            }
            advance();
        }
        ExpertJob job = stored.read();
        job.table(Rearrangement.class).all().forEach(each -> note(each.origin().cause() + " " + each.state()));
    }

    private void advance() {
        tick++;
        stored.pass(Duration.ofSeconds(1));
        for (PlanTask task : stored.takePlans()) {
            Consumer<ExpertJob> adopt = stored.plan(task);
            inTransit.add(() -> stored.run(adopt));
        }
        int rank = random.nextInt(MOST_RANKS);
        if (rank != straggler) {
            work(rank);
        }
        while (!inTransit.isEmpty() && random.nextInt(3) > 0) {
            attempt(inTransit.remove(random.nextInt(inTransit.size())));
            invariants.everySlotHoldsTheWeightsThatItsPlacementSays(stored.read());
            invariants.atMostOneIsInFlight(stored);
        }
    }

    private void meddle() {
        int rank = random.nextInt(MOST_RANKS);
        long earlier = Math.max(1, stored.lastId() - random.nextInt(3));
        switch (random.nextInt(400)) {
            case 0 -> processes[rank] = null;
            case 1 -> Arrays.fill(processes, rank / 2 * 2, rank / 2 * 2 + 2, null);
            case 2, 3 -> straggler = straggler < 0 ? rank : -1;
            case 4, 5 -> trigger(new TriggerRequest(null, null, null, List.of(rank), null, null, null));
            case 6, 7, 8 -> trigger(new TriggerRequest(null, null, null, List.of(), null, null, null));
            case 9, 10 -> trigger(new TriggerRequest(null, null, null, null, 3 + random.nextInt(4), null, null));
            case 11, 12, 13, 14, 15 ->
                trigger(new TriggerRequest(random.nextInt(4) == 0, null, Mode.REPLAN, null, null, null, null));
            case 16 -> inTransit.add(() -> stored.change(job -> OperatorCommands.cancel(job, earlier)));
            case 17, 18 -> inTransit.add(() -> stored.change(job -> OperatorCommands.apply(job, earlier)));
            case 19, 20, 21 -> inTransit.add(() -> start(false, job -> OperatorCommands.rollback(job, earlier)));
            default -> {}
        }
    }

    /** The plan is adopted later, as the job may change while it is made. */
    private void trigger(TriggerRequest request) {
        attempt(() -> {
            Trigger trigger = Trigger.prepare(stored.read(), request, Cause.MANUAL);
            Proposal proposal = trigger.plan();
            boolean namesDead =
                    request.deadRanks() != null && !request.deadRanks().isEmpty();
            inTransit.add(() -> start(namesDead, job -> trigger.isCurrent(job) ? trigger.adopt(job, proposal) : 0));
        });
    }

    private void start(boolean namesDead, Function<ExpertJob, Long> command) {
        List<Long> before = stored.inFlight();
        stored.change(command);
        if (!namesDead) {
            invariants.onlyNamedDeadRanksEndARearrangement(before, stored);
        }
        ExpertJob job = stored.read();
        job.inFlight()
                .filter(each -> each.state() == RearrangementState.STAGING)
                .ifPresent(staging -> {
                    invariants.sendsAndFiguresMatchTheFetches(job, staging);
                    note(
                            staging.participants().behind().isEmpty()
                                    ? "started with all current"
                                    : "started with a rank behind");
                });
    }

    private void work(int rank) {
        if (processes[rank] == null) {
            processes[rank] = new SimulatedRank(rank, "process " + ++started);
        }
        SimulatedRank process = processes[rank];
        Instruction told = process.inbox;
        process.inbox = null;
        if (told != null) {
            obey(process, told);
        } else if (process.weights == null) {
            send(
                    process,
                    () -> hear(
                            process,
                            stored.change(job -> RankCalls.arrive(job, rank, process.incarnation, null)),
                            process.weights == null));
        } else {
            attempt(() -> hear(process, RankCalls.instruction(stored.read(), rank, null), true));
            if (random.nextInt(3) == 0) {
                report(process);
            }
        }
    }

    private void hear(SimulatedRank process, Instruction told, boolean listening) {
        invariants.everySourceHoldsItsExpert(stored.read(), told);
        if (listening
                && !happens(10)
                && (told.action() != Instruction.Action.NONE || !told.layers().isEmpty())) {
            process.inbox = told;
        }
    }

    private void obey(SimulatedRank process, Instruction told) {
        switch (told.action()) {
            case NONE -> load(process, told);
            case STAGE -> {
                if (process.staged == null
                        || !process.staged.rearrangement().equals(told.rearrangement())
                        || !process.staged.attempt().equals(told.attempt())) {
                    process.stagedWeights = happens(40) ? null : process.copy(told, LAYERS, processes, false);
                    process.staged = process.stagedWeights == null ? null : told;
                    process.offeredStep = tick + random.nextLong(100);
                }
                acknowledge(process, told, process.staged == null ? Phase.FAILED : Phase.STAGED);
            }
            case SWITCH -> switchOver(process, told);
            case ABORT -> {
                process.staged = null;
                acknowledge(process, told, Phase.ABORTED);
            }
        }
    }

    /** A process that is starting is confirmed by its reports. One that was running has to say that it has caught up. */
    private void load(SimulatedRank process, Instruction told) {
        boolean running = process.weights != null;
        process.weights = process.copy(told, LAYERS, processes, true);
        process.version = told.placementVersion();
        if (running) {
            note("caught up");
            send(
                    process,
                    () -> stored.change(
                            job -> RankCalls.arrive(job, process.rank, process.incarnation, told.placementVersion())));
        }
    }

    private void switchOver(SimulatedRank process, Instruction told) {
        if (process.staged != null && process.staged.rearrangement().equals(told.rearrangement()) && !happens(10)) {
            process.weights = process.stagedWeights;
            process.version = told.placementVersion();
            invariants.aRankSwitchesToTheRightWeightsNoEarlierThanItOffered(stored.read(), process, told);
        }
        process.staged = null;
        acknowledge(process, told, process.version == told.placementVersion() ? Phase.SWITCHED : Phase.FAILED);
    }

    private void acknowledge(SimulatedRank process, Instruction told, Phase phase) {
        note(told.action() + " answered " + phase + (told.attempt() != null && told.attempt() > 1 ? " again" : ""));
        Acknowledgement ack = new Acknowledgement(
                process.rank,
                phase,
                phase == Phase.STAGED ? process.offeredStep : null,
                process.incarnation,
                null,
                told.attempt());
        send(process, () -> stored.change(job -> TwoPhaseCommit.acknowledge(job, told.rearrangement(), ack)));
    }

    private void report(SimulatedRank process) {
        long[][] counts = new long[LAYERS - 1][];
        Arrays.setAll(counts, layer -> random.longs(EXPERTS, 0, 100).toArray());
        counts[random.nextInt(counts.length)][tick / 100 % EXPERTS] += 500;
        LoadReport report =
                new LoadReport(counts, process.rank, null, process.sequence++, process.incarnation, null, null, null);
        send(process, () -> stored.run(job -> LoadIngestion.report(job, report)));
    }

    /** A message may be lost, or come twice. A process that learns that it was superseded stops. */
    private void send(SimulatedRank process, Runnable call) {
        int copies = happens(12) ? random.nextInt(2) * 2 : 1;
        inTransit.addAll(Collections.nCopies(copies, () -> {
            try {
                call.run();
            } catch (Refusal refusal) {
                if (refusal.getMessage().contains("superseded") && processes[process.rank] == process) {
                    processes[process.rank] = null;
                }
            }
        }));
    }

    private void attempt(Runnable call) {
        try {
            call.run();
        } catch (Refusal refusal) {
            note("refused");
        }
    }

    private boolean happens(int oneIn) {
        return faulty && random.nextInt(oneIn) == 0;
    }

    private void note(String what) {
        seen.merge(what, 1, Integer::sum);
    }
}
