package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.Tenure;
import dev.ballast.experts.rules.rearrangement.Figures;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One running copy of a job's model. It is stored as a JSON document, so its field names are stored format. */
@JsonAutoDetect(fieldVisibility = JsonAutoDetect.Visibility.ANY, isGetterVisibility = JsonAutoDetect.Visibility.NONE)
final class Replica {
    /** Stands for the cycle of a replica that has only asked for a placement to start on. */
    static final long START = -1;

    private static final int CYCLES_UNTIL_SILENT = 4;
    private static final Duration SHORTEST_SILENCE = Duration.ofMinutes(1);

    /** Loading a model, or one cycle of prefill, can take this long. */
    private static final Duration SILENCE_AT_UNKNOWN_PACE = Duration.ofMinutes(30);

    private static final int FAILURES_OF_CONCERN = 2;
    private static final int FAILURES_UNTIL_HANDED_BACK = 3;
    private static final int CYCLES_BETWEEN_TRIES = 10;

    /** Its key in the job's tables. */
    int number;

    String name = "";
    Incarnations incarnations = Incarnations.NONE;
    Instant startedAt = Instant.EPOCH;
    Deployment deployment = Deployment.UNKNOWN;
    boolean asksShadow;

    /** Whether it is the one that sends routing. */
    boolean samples;

    /** These three describe what it holds. The shape is null until a replica of an earlier release sends a cycle. */
    @Nullable
    Shape shape;

    boolean hasTable;
    long version;

    /** Whether Ballast chose what it holds, or found nothing better. If not, it is never told to keep that. */
    boolean placed;

    LastCycle last = new LastCycle(START, Instant.EPOCH, Outcome.OWN_BALANCER, "", null, null);

    /** The time between its cycles. It follows a rise at once, and a fall slowly. */
    @Nullable
    Duration pace;

    /** The window that its last counts went into, and their sum. */
    long window;

    long tokens;
    Balances balances = new Balances(null, null, null);

    @Nullable
    StepTime time;
    /** They stay as they last stood once it has left shadow mode, which {@code shadowEnded} says. */
    @Nullable
    ShadowTotals shadow;

    boolean shadowEnded;

    /** In shadow mode these four are its shadow's. */
    long plannedWindow;

    @Nullable
    Instant movedAt;

    Tenure tenure = Tenure.NONE;

    @Nullable
    Awaited awaited;

    /** The rearrangement that it has yet to show. */
    @Nullable
    Long inFlight;

    /** The last one that it carried out, rollbacks aside, and the last one that was only proposed. */
    @Nullable
    Long lastMove;

    @Nullable
    Long proposal;

    /** The cycles in a row in which Ballast has failed to keep it balanced, and how. */
    int failures;

    String trouble = "";

    /** How far the answer to a cycle has come. */
    enum Outcome {
        /** A plan is being made for it. */
        PLANNING,
        /** Its plan took too long, and is the answer to its next cycle. */
        DEFERRED,
        MOVED,
        UNCHANGED,
        /** Too many others were moving. */
        HELD_BACK,
        SHADOWED,
        /** It is not in shadow mode, but is to run its own balancer this time. */
        OWN_BALANCER,
        /** It was given a placement to start on. */
        STARTED
    }

    /**
     * Its last cycle and the answer to it.
     *
     * @param heldBackSince when it began to wait for its turn to move
     * @param expected the balance of the answer, on the loads that it was chosen for
     */
    record LastCycle(
            long number,
            Instant at,
            Outcome outcome,
            String reason,
            @Nullable Instant heldBackSince,
            @Nullable Double expected) {}

    /** Between its last two cycles: what was predicted, what its counts give on its placement, and what its ranks really had. */
    record Balances(
            @Nullable Double predicted,
            @Nullable Double counted,
            @Nullable Double measured) {}

    /** The {@link SharedPlan} that it asked for, in which window, and at which of its cycles. */
    record Awaited(long state, RankSet target, long window, long cycle) {}

    /** What it holds, as of its last cycle. */
    record Held(Placement placement) {}

    /** In shadow mode: what it would hold if it had followed Ballast. */
    record Shadowed(Placement placement) {}

    Serving serving(ExpertJob job) {
        return new Serving(job.settings(), deployment);
    }

    /** As the owner of a placement. One that Ballast did not choose is planned for at once, whatever the stall. */
    Owner owner(ExpertJob job, Placement placement, boolean chosen) {
        return chosen
                ? new Owner(
                        name,
                        placement,
                        version,
                        serving(job),
                        false,
                        plannedWindow,
                        movedAt == null ? null : movedAt.plus(job.settings().coolDown()),
                        tenure)
                : new Owner(
                        name,
                        placement,
                        version,
                        serving(job),
                        Layouts.isStartUp(placement, job.settings()),
                        0,
                        null,
                        null);
    }

    boolean isStarting() {
        return last.number() == START;
    }

    boolean hasShadow() {
        return shadow != null && !shadowEnded;
    }

    boolean isPlanning() {
        return last.outcome() == Outcome.PLANNING;
    }

    boolean runsOwnBalancer() {
        return last.outcome() == Outcome.SHADOWED || last.outcome() == Outcome.OWN_BALANCER;
    }

    boolean isOverdueAfter(Duration quiet) {
        Duration patience = pace == null
                ? SILENCE_AT_UNKNOWN_PACE
                : Collections.max(List.of(SHORTEST_SILENCE, pace.multipliedBy(CYCLES_UNTIL_SILENT)));
        return quiet.compareTo(patience) > 0;
    }

    boolean isFailing() {
        return failures >= FAILURES_OF_CONCERN;
    }

    /** Whether this cycle goes to its own balancer, after failures. Now and then Ballast tries again. */
    boolean isHandedBack() {
        return failures >= FAILURES_UNTIL_HANDED_BACK && failures % CYCLES_BETWEEN_TRIES != 0;
    }

    void fail(String how) {
        failures++;
        trouble = how;
    }

    /** A new process has taken its name. What its hardware showed of stalls still holds. */
    void restart(Instant now) {
        startedAt = now;
        placed = false;
        pace = null;
        awaited = null;
        failures = 0;
        tenure = tenure.anew();
    }

    /** Notes a cycle that is still to be answered. */
    void open(long cycle, Instant now, @Nullable Double balance) {
        last = new LastCycle(cycle, now, Outcome.PLANNING, "", last.heldBackSince(), balance);
    }

    void answer(Outcome how, String why) {
        answer(how, why, last.expected());
    }

    void answer(Outcome how, String why, @Nullable Double balance) {
        Instant heldBackSince = how == Outcome.HELD_BACK ? requireNonNullElse(last.heldBackSince(), last.at()) : null;
        last = new LastCycle(last.number(), last.at(), how, why, heldBackSince, balance);
        awaited = null;
        placed &= !runsOwnBalancer();
    }

    /** Answers without a plan. Unless Ballast chose what it holds, its own balancer will do better than nothing. */
    void stay(String why) {
        answer(placed ? Outcome.UNCHANGED : Outcome.OWN_BALANCER, why);
    }

    /** It, or its shadow, takes another placement. A new table alone starts no cool-down. */
    void move(Figures figures, Instant now) {
        if (figures.moves() > 0) {
            movedAt = now;
            tenure = tenure.anew();
        }
    }
}
