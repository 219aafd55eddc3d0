package dev.ballast.federation.rules;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;

/** The rules for what a job's owner and its aggregator decide: its settings, its models, and when it runs. */
public final class Steering {
    private final Federation federation;
    private final Effects effects;
    private final Rounds rounds;
    private final Enrolment enrolment;

    Steering(Federation federation, Effects effects, Rounds rounds, Enrolment enrolment) {
        this.federation = federation;
        this.effects = effects;
        this.rounds = rounds;
        this.enrolment = enrolment;
    }

    /** {@code changed} names the settings whose values differ from the job's. */
    public void configure(FederationSettings settings, List<String> changed) {
        if (changed.isEmpty()) {
            federation.configure(settings);
            return;
        }
        FederationSettings before = federation.settings();
        String job = federation.job();
        if (federation.state().ended()) {
            throw Refusal.conflict(
                    "job '%s' has ended (%s); go on with POST /api/v1/jobs/%s/federation/resume, which takes a new total of rounds",
                    job, federation.endReason(), job);
        }
        if (before.driver() != settings.driver()) {
            throw Refusal.conflict(
                    "the driver of job '%s' is %s and cannot change; declare a job with another name",
                    job, before.driver());
        }
        if (before.asynchronous() != settings.asynchronous()) {
            throw Refusal.conflict(
                    "job '%s' was declared %s concurrency, and that cannot change; declare a job with another name",
                    job, before.asynchronous() ? "with" : "without");
        }
        if (!before.labels().equals(settings.labels())) {
            enrolment.refilter(settings);
        }
        federation.configure(settings);
        effects.record(
                "FEDERATION_CHANGED",
                "The federation's " + String.join(", ", changed) + " changed; it has " + settings.inWords());
        if (federation.awaitsModel() && !settings.awaitModel()) {
            stopAwaiting();
        } else if (federation.state() != FederationState.RUNNING) {
            rounds.restartDeadline();
        }
        rounds.advance();
    }

    /** A job that has ended takes its last model too. */
    public void publish(Round round, String uri) {
        if (round.state() != RoundState.COMPLETED) {
            throw Refusal.conflict(
                    "round %d is %s, and only a COMPLETED round has a model", round.number(), round.state());
        }
        String published = round.view().model();
        if (published != null) {
            if (!published.equals(uri)) {
                throw Refusal.conflict(
                        "round %d already has the model '%s', which clients may be using; is a second aggregator running?",
                        round.number(), published);
            }
            return;
        }
        round.publish(uri);
        federation.publish(round.number(), uri);
        effects.record("MODEL_PUBLISHED", "The model of round " + round.number() + " is " + Words.excerpt(uri));
        if (federation.awaitsModelOf(round)) {
            stopAwaiting();
            rounds.endAtTarget(round);
            rounds.advance();
        }
        expectModels();
    }

    /** From now on nobody starts without the latest round's model, unless the job's owner turned that off. */
    public void expectModels() {
        FederationSettings settings = federation.settings().withModels();
        if (federation.state().ended() || settings.equals(federation.settings())) {
            return;
        }
        federation.configure(settings);
        effects.record("FEDERATION_CHANGED", "The federation has an aggregator, and now waits for each round's model");
        rounds.lastCompleted().filter(round -> round.view().model() == null).ifPresent(round -> {
            federation.awaitModelOf(round);
            rounds.restartDeadline();
        });
    }

    /** No client is given work and no deadline runs. Work that is under way still counts. */
    public void pause() {
        if (federation.state().ended()) {
            throw Refusal.conflict(
                    "job '%s' has ended (%s), so there is nothing to pause", federation.job(), federation.endReason());
        }
        if (federation.state() != FederationState.PAUSED) {
            federation.pause();
            rounds.restartDeadline();
            effects.record("FEDERATION_PAUSED", "The federation was paused");
        }
    }

    /** Goes on after a pause or an end, with all that is known of the clients. A running job only takes the goal. */
    public void resume(Goal goal) {
        FederationSettings settings = federation.settings().with(goal);
        FederationState state = federation.state();
        int completed = federation.completedRounds();
        Integer total = settings.rounds();
        if (total != null && total <= completed && (goal.rounds() != null || state == FederationState.FINISHED)) {
            throw Refusal.conflict(
                    "job '%s' has completed %s; resume it with a higher total, such as {\"rounds\": %d}",
                    federation.job(), Words.count(completed, "round"), 2L * completed);
        }
        String until = total == null ? "" : ", for " + Words.count(total, "round") + " in all";
        boolean changed = !settings.equals(federation.settings());
        federation.configure(settings);
        if (state.ended() || state == FederationState.PAUSED) {
            federation.resume(rounds.current().isPresent());
            if (state.ended()) {
                enrolment.watchAll();
            }
            rounds.restartDeadline();
            effects.record("FEDERATION_RESUMED", "The federation was resumed" + until);
        } else if (changed) {
            effects.record("FEDERATION_CHANGED", "The federation has a new goal" + until);
        }
        rounds.advance();
    }

    private void stopAwaiting() {
        federation.stopAwaiting(rounds.current().isPresent());
        rounds.restartDeadline();
    }
}
