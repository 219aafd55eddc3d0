package dev.ballast.experts.changes;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertSettings;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One change of placement, from its plan to its outcome. The matrices are in its {@link RearrangementPlan}. */
@Entity
public class Rearrangement {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    private long id;

    private String job;

    @Enumerated(EnumType.STRING)
    private Cause cause;

    @Enumerated(EnumType.STRING)
    private RearrangementState state;

    private @Nullable Long rollbackOf;
    private long windowNumber;
    private long fromVersion;
    private @Nullable Long toVersion;
    private @Nullable Long atStep;
    private long planningMicros;
    private String figures;
    private String transitions;

    /** A bit for each rank that must take part: the living ones of both placements. */
    private byte[] participants;

    /** The participants that are through the present phase. */
    private int settled;

    protected Rearrangement() {}

    Rearrangement(ExpertJob job, Cause cause, Draft draft, Transition proposed) {
        this.job = job.name();
        this.cause = cause;
        this.state = RearrangementState.PROPOSED;
        this.windowNumber = job.openWindow();
        this.fromVersion = job.liveVersion();
        this.planningMicros = draft.planningTime().toNanos() / 1000;
        this.figures = Documents.write(draft.figures());
        this.transitions = Documents.write(List.of(proposed));
        BitSet ranks = new BitSet();
        IntStream.concat(
                        draft.from().topology().aliveRanks(),
                        draft.to().topology().aliveRanks())
                .forEach(ranks::set);
        draft.to().topology().deadRanks().forEach(ranks::clear);
        this.participants = ranks.toByteArray();
    }

    void enter(Transition transition) {
        if (!state.successors().contains(transition.state())) {
            throw Refusal.conflict("rearrangement %d is %s, so it cannot become %s", id, state, transition.state());
        }
        state = transition.state();
        transitions = Documents.write(
                Stream.concat(transitions().stream(), Stream.of(transition)).toList());
        settled = 0;
    }

    void undoes(long earlier) {
        rollbackOf = earlier;
    }

    void committed(long version, @Nullable Long step) {
        toVersion = version;
        atStep = step;
    }

    void revise(Figures actual) {
        figures = Documents.write(actual);
    }

    /** Counts a rank as through the present phase. True when it was the last. */
    public boolean settleOne() {
        return ++settled == participants().cardinality();
    }

    public void unsettleOne() {
        settled--;
    }

    public long id() {
        return id;
    }

    public RearrangementState state() {
        return state;
    }

    public BitSet participants() {
        return BitSet.valueOf(participants);
    }

    public @Nullable Long atStep() {
        return atStep;
    }

    /** The version that its placement has, or will have if it commits. */
    public long targetVersion() {
        return requireNonNullElse(toVersion, fromVersion + 1);
    }

    public Figures figures() {
        return Documents.read(figures, Figures.class);
    }

    /** How it came to be in its present state. */
    public Transition lastTransition() {
        List<Transition> all = transitions();
        return all.get(all.size() - 1);
    }

    boolean belongsTo(ExpertJob owner) {
        return job.equals(owner.name());
    }

    long windowNumber() {
        return windowNumber;
    }

    long fromVersion() {
        return fromVersion;
    }

    @Nullable
    Long rollbackOf() {
        return rollbackOf;
    }

    Duration planningTime() {
        return Duration.of(planningMicros, ChronoUnit.MICROS);
    }

    private List<Transition> transitions() {
        return Documents.readList(transitions, Transition.class);
    }

    RearrangementView view(ExpertSettings settings, List<Integer> missingRanks, @Nullable Instant deadline) {
        Figures gain = figures();
        Long bytes = settings.expertBytes() == null ? null : settings.expertBytes() * gain.moves();
        return new RearrangementView(
                id,
                state,
                lastTransition().reason(),
                cause,
                rollbackOf,
                gain.moves(),
                gain.crossNodeMoves(),
                gain.fromDisk(),
                bytes,
                gain.balanceBefore(),
                gain.balanceAfter(),
                gain.bound(),
                gain.notes(),
                planningMicros / 1000.0,
                fromVersion,
                toVersion,
                atStep,
                missingRanks,
                deadline,
                transitions());
    }
}
