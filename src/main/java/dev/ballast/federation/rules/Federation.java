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

    /** The assignments in the state TRAINING, of all rounds. */
    private int training;

    /** The address of the latest model that was published, which is that of {@link #modelRound}. */
    private @Nullable String model;

    private int modelRound;
    private @Nullable Integer awaitedRound;

    /** Whether it was resumed after its end, and has opened no round since. */
    private boolean gathering;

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

    void configure(FederationSettings next) {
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

    int training() {
        return training;
    }

    void addTraining(int change) {
        training += change;
    }

    /** The address of the model that a client starts from now. */
    public @Nullable String model() {
        return model == null ? settings.initialModel() : model;
    }

    /** The completed round whose model has not been published yet. */
    public @Nullable Integer awaitedRound() {
        return awaitedRound;
    }

    boolean awaitsModel() {
        return awaitedRound != null;
    }

    boolean awaitsModelOf(Round completed) {
        return awaitedRound != null && awaitedRound == completed.number();
    }

    boolean gathering() {
        return gathering;
    }

    boolean hasAllRounds() {
        Integer total = settings.rounds();
        return total != null && completedRounds >= total;
    }

    void openRound() {
        round++;
        gathering = false;
        settle(true);
    }

    void closeRound(Round closed) {
        if (closed.state() == RoundState.COMPLETED) {
            awaitedRound = settings.awaitModel() ? closed.number() : null;
            completedRounds++;
            emptyRounds = 0;
            pacer = pacer.after(completedRounds, closed.meanUtility());
        } else {
            emptyRounds++;
        }
        settle(false);
    }

    void publish(int number, String uri) {
        if (number > modelRound) {
            modelRound = number;
            model = uri;
        }
    }

    void awaitModelOf(Round completed) {
        awaitedRound = completed.number();
        settle(false);
    }

    void stopAwaiting(boolean roundOpen) {
        awaitedRound = null;
        settle(roundOpen);
    }

    void pause() {
        requireNotEnded();
        state = FederationState.PAUSED;
    }

    void resume(boolean roundOpen) {
        if (state.ended()) {
            endReason = null;
            emptyRounds = 0;
            gathering = true;
        }
        state = FederationState.WAITING;
        settle(roundOpen);
    }

    void end(FederationState ending, String reason) {
        requireNotEnded();
        state = ending;
        endReason = reason;
    }

    /** The state follows from what the job waits for. Only {@link #resume} leaves a pause or an end. */
    private void settle(boolean roundOpen) {
        if (state.ended() || state == FederationState.PAUSED) {
            return;
        }
        if (awaitsModel()) {
            state = FederationState.AGGREGATING;
        } else {
            state = roundOpen ? FederationState.RUNNING : FederationState.WAITING;
        }
    }

    private void requireNotEnded() {
        if (state.ended()) {
            throw new IllegalStateException("the federation is " + state);
        }
    }
}
