package dev.ballast.federation.rules;

import dev.ballast.federation.selection.Candidate;
import dev.ballast.federation.selection.Pick;
import dev.ballast.federation.selection.Selection;
import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.federation.selection.Situation;
import dev.ballast.federation.selection.Timing;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** The rules by which clients get places, hold them and lose them. In an asynchronous job a place outlasts its round. */
final class Places {
    /** Vacant places go to some of this many of the longest unchosen, so that one result costs no full scan. */
    private static final int REPLACEMENT_POOL = 2_000;

    private final Federation federation;
    private final FederationRecords records;
    private final Effects effects;
    private final InstantSource clock;

    Places(Federation federation, FederationRecords records, Effects effects, InstantSource clock) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
    }

    /** Chooses for a new round among all eligible clients, and returns how many those were. */
    int fill(Round round, Duration deadline) {
        List<Client> eligible = records.eligible(round.number(), Integer.MAX_VALUE);
        choose(round, eligible, deadline);
        return eligible.size();
    }

    /** Nobody starts while the job is paused, or while a newer model is on its way. */
    void refill(Round round) {
        if (federation.state() == FederationState.RUNNING && !round.hasTarget() && vacancies(round) > 0) {
            int pool = Math.max(REPLACEMENT_POOL, vacancies(round));
            choose(round, records.eligible(round.number(), pool), settings().roundDeadline());
        }
    }

    /** Whether a result for it would still count. */
    boolean wanted(Assignment assignment) {
        if (assignment.state() != AssignmentState.DROPPED) {
            return assignment.state() == AssignmentState.TRAINING;
        }
        return records.round(federation.round()).filter(Round::isOpen).isPresent()
                && (settings().asynchronous() ? !tooStale(assignment) : assignment.round() == federation.round());
    }

    /**
     * Over-selection cuts off the slowest clients, and would do so every time. So BALANCED waits for one that was late
     * before, until it has shown that it misses the deadline too.
     */
    boolean holdOneForALateClient() {
        return settings().selector() == SelectorKind.BALANCED
                && !settings().asynchronous()
                && federation.training() > 0
                && clientsOf(records.training()).stream()
                        .anyMatch(client -> client.service().lateInARow() > 0 && !client.keepsBeingLate());
    }

    /** The rounds that have completed since it was given. */
    int staleness(Assignment assignment) {
        return settings().asynchronous()
                ? federation.completedRounds() - roundOf(assignment).completedBefore()
                : 0;
    }

    boolean tooStale(Assignment assignment) {
        return staleness(assignment) > settings().maxStaleness();
    }

    /** Stores an assignment's next state, and keeps the counts in step. */
    Assignment move(Assignment from, Assignment to) {
        tally(from, to);
        records.saveAssignments(List.of(to));
        return to;
    }

    /** Stops waiting for all who still train, and names them. They stay busy until they say otherwise. */
    List<String> releaseAll() {
        return release(records.training());
    }

    List<String> releaseStale() {
        return release(records.training().stream().filter(this::tooStale).toList());
    }

    private List<String> release(List<Assignment> training) {
        List<Assignment> overdue = training.stream()
                .map(assignment -> tally(assignment, assignment.becoming(AssignmentState.OVERDUE, null)))
                .toList();
        records.saveAssignments(overdue);
        return overdue.stream().map(Assignment::client).toList();
    }

    /** A round has closed without these clients. */
    void noteLate(List<String> ids) {
        Collection<Client> late = records.clients(ids).values();
        late.forEach(Client::missRound);
        records.saveClients(late);
        List<String> habitual = late.stream()
                .filter(client -> client.service().lateInARow() == Client.HABITUALLY_LATE)
                .map(Client::id)
                .toList();
        if (!habitual.isEmpty()) {
            effects.record(
                    "CLIENTS_LATE",
                    "The model lacks the last %d updates of %s, which came too late"
                            .formatted(Client.HABITUALLY_LATE, Words.naming("client", habitual)));
        }
    }

    private Collection<Client> clientsOf(List<Assignment> assignments) {
        return records.clients(assignments.stream().map(Assignment::client).toList())
                .values();
    }

    private Assignment tally(Assignment from, Assignment to) {
        roundOf(from).tally(from.state(), -1);
        Integer countedIn = to.countedIn();
        records.round(countedIn == null ? to.round() : countedIn).orElseThrow().tally(to.state(), 1);
        federation.addTraining(
                (to.state() == AssignmentState.TRAINING ? 1 : 0) - (from.state() == AssignmentState.TRAINING ? 1 : 0));
        return to;
    }

    private Round roundOf(Assignment assignment) {
        return records.round(assignment.round()).orElseThrow();
    }

    private int vacancies(Round round) {
        Integer concurrency = settings().concurrency();
        return concurrency == null ? round.vacancies() : Math.max(0, concurrency - federation.training());
    }

    private void choose(Round round, List<Client> eligible, Duration deadline) {
        if (eligible.isEmpty()) {
            return;
        }
        Instant now = clock.instant();
        List<Candidate> candidates =
                eligible.stream().map(client -> client.candidate(now)).toList();
        Situation situation = situation(round, candidates, deadline);
        long seed = new SplittableRandom(settings().seed()).nextLong() + ((long) round.number() << 32) + round.chosen();
        Selection selection = settings().selector().select(candidates, vacancies(round), situation, seed);

        Map<String, Assignment> assignments = new TreeMap<>();
        for (Pick pick : selection.picks()) {
            String reason = (round.chosen() == 0 ? "" : "for a vacant place, ") + pick.reason();
            assignments.put(
                    pick.client().id(),
                    new Assignment(
                            round.number(),
                            pick.client().id(),
                            AssignmentState.TRAINING,
                            situation.iterations(pick.client()),
                            pick.exploited(),
                            reason,
                            now,
                            federation.model(),
                            null,
                            null,
                            null));
        }
        List<Client> chosen = eligible.stream()
                .filter(client -> assignments.containsKey(client.id()))
                .toList();
        chosen.forEach(client -> client.assign(round.number(), now));
        round.assign(chosen.size(), new Rationale(settings().selector(), situation, selection.cutoff(), now));
        federation.addTraining(chosen.size());
        records.saveClients(chosen);
        records.addAssignments(List.copyOf(assignments.values()));
        effects.assigned(List.copyOf(assignments.values()));
    }

    private Situation situation(Round round, List<Candidate> candidates, Duration deadline) {
        FederationSettings settings = settings();
        Rationale first = round.rationale();
        Timing timing = first == null || settings.asynchronous()
                ? Timing.of(settings.workload(deadline), candidates)
                : first.situation().timing().after(round.secondsOpen(clock.instant()));
        long turn = (round.number() - 1L) * settings.clientsPerRound() + round.chosen();
        return new Situation(
                round.number(),
                timing,
                settings.adaptIterations(),
                settings.fairShare(),
                federation.pacer().percentile(),
                settings.asynchronous() ? turn : null);
    }

    private FederationSettings settings() {
        return federation.settings();
    }
}
