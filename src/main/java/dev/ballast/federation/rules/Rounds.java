package dev.ballast.federation.rules;

import dev.ballast.federation.rules.FederationSettings.Driver;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The rules by which rounds open and close, and by which a job ends. */
public final class Rounds {
    private final Federation federation;
    private final FederationRecords records;
    private final Effects effects;
    private final InstantSource clock;
    private final Places places;

    Rounds(Federation federation, FederationRecords records, Effects effects, InstantSource clock, Places places) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
        this.places = places;
    }

    public Optional<Round> current() {
        return records.round(federation.round()).filter(Round::isOpen);
    }

    Optional<Round> lastCompleted() {
        for (int number = federation.round(); number > 0; number--) {
            Optional<Round> round = records.round(number).filter(found -> found.state() == RoundState.COMPLETED);
            if (round.isPresent()) {
                return round;
            }
        }
        return Optional.empty();
    }

    /** Does whatever the changes so far call for. */
    public void advance() {
        current().ifPresent(round -> {
            places.refill(round);
            if (isDone(round)) {
                close(round);
                current().ifPresent(places::refill);
            }
        });
        if (current().isEmpty()) {
            endIfDone();
        }
        if (federation.state() == FederationState.WAITING && settings().driver() == Driver.CLIENTS && canStart()) {
            open(null, settings().roundDeadline());
        }
    }

    public Round open(@Nullable Integer count, Duration deadline) {
        Round round = addRound(count);
        int eligible = places.fill(round, deadline);
        effects.setDeadline(deadline);
        effects.record(
                "ROUND_OPENED",
                "Round %d opened: %s chose %d of %s"
                        .formatted(
                                round.number(),
                                settings().selector(),
                                round.chosen(),
                                Words.count(eligible, "eligible client")));
        return round;
    }

    public void close(Round round) {
        if (federation.awaitsModel()) {
            throw Refusal.conflict(
                    "round %d cannot close before the model of round %d is published",
                    round.number(), federation.awaitedRound());
        }
        round.close(round.hasQuorum() ? RoundState.COMPLETED : RoundState.EMPTY, clock.instant());
        federation.closeRound(round);
        boolean goesOn = settings().asynchronous() && !federation.hasAllRounds();
        List<String> missing = goesOn ? places.releaseStale() : places.releaseAll();
        places.noteLate(missing);
        RoundView view = round.view();
        effects.closed(view);
        effects.record(
                "ROUND_" + round.state(),
                "Round %d %s with %s%s"
                        .formatted(
                                round.number(),
                                round.hasQuorum() ? "completed" : "closed below its quorum of " + view.quorum(),
                                Words.count(view.counted(), "result"),
                                missing.isEmpty() ? "" : ", without " + Words.naming("client", missing)));
        if (round.hasQuorum()) {
            endAtTarget(round);
        } else if (federation.emptyRounds() >= settings().maxEmptyRounds()) {
            end(FederationState.FAILED, whyEmpty(view, missing));
        }
        endIfDone();
        if (goesOn && !federation.state().ended()) {
            // At once, so that the very next result has a round to count in.
            addRound(null);
        }
        restartDeadline();
    }

    public void deadlinePassed() {
        switch (federation.state()) {
            case WAITING -> end(FederationState.FAILED, whyNotStarted());
            case AGGREGATING ->
                end(
                        FederationState.FAILED,
                        "the aggregator published no model for round %d within %s"
                                .formatted(
                                        federation.awaitedRound(),
                                        Durations.format(settings().modelDeadline())));
            case RUNNING -> current().ifPresent(this::close);
            case PAUSED, FINISHED, FAILED -> {}
        }
        advance();
    }

    public void evaluate(Round round, Evaluation evaluation) {
        round.evaluate(evaluation);
        federation.configure(settings().withEvaluation(evaluation));
        if (settings().targetSource() == FederationSettings.TargetSource.EVALUATION) {
            endAtTarget(round);
        }
    }

    /** Changes nothing once the job has ended. */
    public void end(FederationState ending, String reason) {
        if (federation.state().ended()) {
            return;
        }
        places.releaseAll();
        current().ifPresent(round -> {
            round.close(RoundState.CANCELLED, clock.instant());
            effects.closed(round.view());
        });
        federation.end(ending, reason);
        effects.ended();
        effects.record(
                "FEDERATION_" + ending,
                "The federation " + (ending == FederationState.FAILED ? "failed: " : "finished: ") + reason);
    }

    void closeIfFull() {
        current().filter(round -> !federation.awaitsModel() && isFull(round)).ifPresent(this::close);
    }

    /** The job has one deadline, which bounds whatever it waits for now. */
    void restartDeadline() {
        switch (federation.state()) {
            case WAITING -> effects.setDeadline(settings().startDeadline());
            case RUNNING -> effects.setDeadline(settings().roundDeadline());
            case AGGREGATING -> effects.setDeadline(settings().modelDeadline());
            case PAUSED -> effects.cancelDeadline();
            case FINISHED, FAILED -> {}
        }
    }

    /**
     * A round that meets the target ends the job only once its model is safe. The first round's training figures do
     * not end a job whose first evaluation, which may contradict them, has had no time to come.
     */
    void endAtTarget(Round round) {
        boolean tooEarly = federation.completedRounds() == 1 && settings().mayStartEvaluating();
        if (!federation.awaitsModelOf(round) && !tooEarly) {
            settings()
                    .targetMetBy(round.view())
                    .ifPresent(met -> end(FederationState.FINISHED, "in round " + round.number() + ", " + met));
        }
    }

    private Round addRound(@Nullable Integer count) {
        federation.openRound();
        return records.addRound(new Round(federation, federation.round(), count, clock.instant()));
    }

    /** Below its quorum a round waits for clients to come, unless only a framework's next round can bring any. */
    private boolean isDone(Round round) {
        if (federation.awaitsModel()) {
            return false;
        }
        boolean noneCanCome =
                settings().driver() == Driver.FRAMEWORK && (!settings().asynchronous() || round.chosen() > 0);
        boolean idle = federation.training() == 0 && federation.state() == FederationState.RUNNING;
        return isFull(round) || (idle && (round.hasQuorum() || noneCanCome));
    }

    private boolean isFull(Round round) {
        return round.hasTarget() && !places.holdOneForALateClient();
    }

    private boolean canStart() {
        if (federation.round() == 0) {
            int needed = settings().minClients();
            return federation.registered() >= needed && records.countAdmitted() >= needed;
        }
        int needed = settings().clientsToResume();
        return !federation.gathering()
                || records.eligible(federation.round() + 1, needed).size() == needed;
    }

    private void endIfDone() {
        if (federation.hasAllRounds() && !federation.awaitsModel()) {
            end(FederationState.FINISHED, "it completed its " + Words.count(federation.completedRounds(), "round"));
        }
    }

    private String whyNotStarted() {
        String waited = Durations.format(settings().startDeadline());
        if (settings().driver() == Driver.FRAMEWORK) {
            return "the framework opened no round for " + waited;
        }
        if (federation.round() > 0) {
            int needed = settings().clientsToResume();
            return "only %d of the %d clients needed had come back after %s"
                    .formatted(records.eligible(federation.round() + 1, needed).size(), needed, waited);
        }
        return "only %d of the %d clients needed had registered after %s"
                .formatted(records.countAdmitted(), settings().minClients(), waited);
    }

    private String whyEmpty(RoundView last, List<String> missing) {
        String lastRound;
        if (settings().asynchronous()) {
            lastRound = "%s came, with %s at work"
                    .formatted(Words.count(last.counted(), "result"), Words.count(federation.training(), "client"));
        } else if (last.chosen() == 0) {
            lastRound = "no client was eligible";
        } else {
            lastRound = "%d of %s reported and %d dropped out%s"
                    .formatted(
                            last.counted(),
                            Words.count(last.chosen(), "chosen client"),
                            last.dropped(),
                            missing.isEmpty() ? "" : ", and it closed without " + Words.naming("client", missing));
        }
        return "%s in a row closed below the quorum of %d; in the last, %s"
                .formatted(Words.count(federation.emptyRounds(), "round"), last.quorum(), lastRound);
    }

    private FederationSettings settings() {
        return federation.settings();
    }
}
