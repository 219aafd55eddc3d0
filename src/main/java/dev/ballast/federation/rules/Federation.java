package dev.ballast.federation.rules;

import dev.ballast.federation.selection.Pacer;
import org.jspecify.annotations.Nullable;

/** A federated job's own state. META-INF/orm.xml maps its fields to columns. */
public class Federation {

    private String job;

    private FederationSettings settings;

    private FederationState state;

    private @Nullable String endReason;

    /** The latest round's number, or 0. */
    private int round;

    private int completedRounds;

    /** In a row. */
    private int emptyRounds;

    private int registered;
    private Pacer pacer;

    @SuppressWarnings("NullAway.Init") // The store fills it in.
    protected Federation() {}

    public Federation(String job, FederationSettings settings) {
        this.job = job;
        this.settings = settings;
        this.state = FederationState.WAITING;
        this.pacer = Pacer.START;
    }

    public String job() {
        return job;
    }

    public FederationSettings settings() {
        return settings;
    }

    public void configure(FederationSettings next) {
        settings = next;
    }

    public FederationState state() {
        return state;
    }

    @Nullable
    public String endReason() {
        return endReason;
    }

    public int round() {
        return round;
    }

    public int completedRounds() {
        return completedRounds;
    }

    public int emptyRounds() {
        return emptyRounds;
    }

    int registered() {
        return registered;
    }

    void register(int newcomers) {
        registered += newcomers;
    }

    Pacer pacer() {
        return pacer;
    }

    /** Returns the new round's number. */
    int openRound() {
        become(FederationState.RUNNING);
        return ++round;
    }

    void closeRound(Round closed) {
        become(FederationState.WAITING);
        if (closed.state() == RoundState.COMPLETED) {
            completedRounds++;
            emptyRounds = 0;
            pacer = pacer.after(completedRounds, closed.meanUtility());
        } else {
            emptyRounds++;
        }
    }

    void end(FederationState ending, String reason) {
        become(ending);
        endReason = reason;
    }

    private void become(FederationState next) {
        if (!state.mayBecome(next)) {
            throw new IllegalStateException("a federation cannot go from " + state + " to " + next);
        }
        state = next;
    }
}
