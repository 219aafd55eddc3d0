package dev.ballast.federation.rules;

import dev.ballast.federation.rules.FederationSettings.Driver;
import dev.ballast.federation.rules.FederationSettings.TargetSource;
import dev.ballast.federation.selection.Candidate;
import dev.ballast.federation.selection.Pick;
import dev.ballast.federation.selection.Selection;
import dev.ballast.federation.selection.Situation;
import dev.ballast.federation.selection.Timing;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The rules by which rounds open, fill and close, and by which a job ends. */
public final class Rounds {
    /** Replacements are chosen among this many of the longest unchosen, so that a dropout costs no full scan. */
    private static final int REPLACEMENT_POOL = 2_000;

    private final Federation federation;
    private final FederationRecords records;
    private final Effects effects;
    private final InstantSource clock;

    Rounds(Federation federation, FederationRecords records, Effects effects, InstantSource clock) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
    }

    public Optional<Round> current() {
        return federation.state() == FederationState.RUNNING ? records.round(federation.round()) : Optional.empty();
    }

    /** Does whatever the changes so far call for. */
    public void advance() {
        current().ifPresent(round -> {
            if (!round.hasTarget() && round.vacancies() > 0) {
                long pool = Math.max(REPLACEMENT_POOL, round.vacancies());
                fill(
                        round,
                        records.eligible(round.number(), (int) pool),
                        settings().roundDeadline());
            }
            closeIfDone(round);
        });
        if (federation.state() == FederationState.WAITING) {
            endIfDone();
        }
        if (federation.state() == FederationState.WAITING && settings().driver() == Driver.CLIENTS && canStart()) {
            open(null, settings().roundDeadline());
        }
    }

    public Round open(@Nullable Integer count, Duration deadline) {
        int number = federation.openRound();
        Round round = records.addRound(new Round(federation.job(), number, settings(), count, clock.instant()));
        List<Client> eligible = records.eligible(number, Integer.MAX_VALUE);
        fill(round, eligible, deadline);
        effects.setDeadline(deadline);
        effects.record(
                "ROUND_OPENED",
                "Round %d opened: %s chose %d of %s"
                        .formatted(
                                number,
                                settings().selector(),
                                round.chosen(),
                                Words.count(eligible.size(), "eligible client")));
        return round;
    }

    public void close(Round round) {
        List<String> missing = release(round);
        round.close(round.hasQuorum() ? RoundState.COMPLETED : RoundState.EMPTY, clock.instant());
        federation.closeRound(round);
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
            endAtTarget(round, TargetSource.TRAINING, new Evaluation(view.loss(), view.accuracy()));
        } else if (federation.emptyRounds() >= settings().maxEmptyRounds()) {
            end(FederationState.FAILED, whyEmpty(view, missing));
        }
        endIfDone();
        if (!federation.state().ended() && settings().driver() == Driver.FRAMEWORK) {
            effects.setDeadline(settings().startDeadline());
        }
    }

    public void deadlinePassed() {
        if (federation.state() == FederationState.WAITING) {
            String waited = Durations.format(settings().startDeadline());
            end(
                    FederationState.FAILED,
                    settings().driver() == Driver.FRAMEWORK
                            ? "the framework opened no round for " + waited
                            : "only %d of the %d clients needed had registered after %s"
                                    .formatted(
                                            records.countAdmitted(), settings().minClients(), waited));
        }
        current().ifPresent(this::close);
        advance();
    }

    public void evaluate(Round round, Evaluation evaluation) {
        round.evaluate(evaluation);
        endAtTarget(round, TargetSource.EVALUATION, evaluation);
    }

    /** Changes nothing once the job has ended. */
    public void end(FederationState ending, String reason) {
        if (federation.state().ended()) {
            return;
        }
        current().ifPresent(round -> {
            release(round);
            round.close(RoundState.CANCELLED, clock.instant());
            effects.closed(round.view());
        });
        federation.end(ending, reason);
        effects.ended();
        effects.record(
                "FEDERATION_" + ending,
                "The federation " + (ending == FederationState.FAILED ? "failed: " : "finished: ") + reason);
    }

    /** Moves an assignment on, in the records and in its round's counts. */
    Assignment move(Round round, Assignment assignment, AssignmentState to, @Nullable TrainingResult result) {
        Assignment moved = assignment.becoming(to, result);
        round.move(assignment.state(), to);
        records.saveAssignments(List.of(moved));
        return moved;
    }

    /** Below its quorum a round waits for clients to come, unless they can only come with a framework's next round. */
    private void closeIfDone(Round round) {
        boolean nothingToWaitFor = round.hasQuorum() || settings().driver() == Driver.FRAMEWORK;
        if (round.hasTarget() || (round.nobodyTrains() && nothingToWaitFor)) {
            close(round);
        }
    }

    private void fill(Round round, List<Client> eligible, Duration deadline) {
        if (eligible.isEmpty()) {
            return;
        }
        Instant now = clock.instant();
        FederationSettings settings = settings();
        List<Candidate> candidates =
                eligible.stream().map(client -> client.candidate(now)).toList();
        Rationale first = round.rationale();
        Timing timing = first == null
                ? Timing.of(settings.workload(deadline), candidates)
                : first.situation().timing().after(round.secondsOpen(now));
        Situation situation = new Situation(
                round.number(),
                timing,
                settings.adaptIterations(),
                settings.fairShare(),
                federation.pacer().percentile());
        long seed = new SplittableRandom(settings.seed()).nextLong() + ((long) round.number() << 32) + round.chosen();
        Selection selection = settings.selector().select(candidates, round.vacancies(), situation, seed);

        Map<String, Assignment> assignments = new TreeMap<>();
        for (Pick pick : selection.picks()) {
            String id = pick.client().id();
            String reason = (first == null ? "" : "for a vacant place, ") + pick.reason();
            int iterations = situation.iterations(pick.client());
            assignments.put(
                    id,
                    new Assignment(
                            round.number(),
                            id,
                            AssignmentState.TRAINING,
                            iterations,
                            pick.exploited(),
                            reason,
                            now,
                            null));
        }
        List<Client> chosen = eligible.stream()
                .filter(client -> assignments.containsKey(client.id()))
                .toList();
        chosen.forEach(client -> client.assign(round.number(), now));
        round.assign(chosen.size(), new Rationale(settings.selector(), situation, selection.cutoff()));
        records.saveClients(chosen);
        records.addAssignments(List.copyOf(assignments.values()));
        effects.assigned(List.copyOf(assignments.values()));
    }

    /** Stops waiting for those who still train, and names them. They stay busy until they say otherwise. */
    private List<String> release(Round round) {
        List<Assignment> overdue = records.training(round.number()).stream()
                .map(assignment -> assignment.becoming(AssignmentState.OVERDUE, null))
                .toList();
        overdue.forEach(assignment -> round.move(AssignmentState.TRAINING, assignment.state()));
        records.saveAssignments(overdue);
        return overdue.stream().map(Assignment::client).toList();
    }

    private boolean canStart() {
        int needed = settings().minClients();
        return federation.round() > 0 || (federation.registered() >= needed && records.countAdmitted() >= needed);
    }

    private void endIfDone() {
        Integer rounds = settings().rounds();
        if (rounds != null && federation.completedRounds() >= rounds) {
            end(FederationState.FINISHED, "it completed its " + Words.count(federation.completedRounds(), "round"));
        }
    }

    private void endAtTarget(Round round, TargetSource source, Evaluation figures) {
        settings()
                .targetMetBy(source, figures.loss(), figures.accuracy())
                .ifPresent(met -> end(FederationState.FINISHED, "in round " + round.number() + ", " + met));
    }

    private String whyEmpty(RoundView last, List<String> missing) {
        String lastRound = last.chosen() == 0
                ? "no client was eligible"
                : "%d of %s reported and %d dropped out%s"
                        .formatted(
                                last.counted(),
                                Words.count(last.chosen(), "chosen client"),
                                last.dropped(),
                                missing.isEmpty() ? "" : ", and it closed without " + Words.naming("client", missing));
        return "%s in a row closed below the quorum of %d; in the last, %s"
                .formatted(Words.count(federation.emptyRounds(), "round"), last.quorum(), lastRound);
    }

    private FederationSettings settings() {
        return federation.settings();
    }
}
