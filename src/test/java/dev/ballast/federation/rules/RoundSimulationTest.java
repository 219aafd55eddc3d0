package dev.ballast.federation.rules;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.federation.web.FederationRequest;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Clients come, go, fail and repeat themselves at random, an operator and an aggregator step in, and the rules must hold after every step. */
class RoundSimulationTest {
    private static final int CLIENTS = 12;
    private static final int STEPS = 600;
    private static final int CONCURRENCY = 5;
    private static final int MAX_STALENESS = 2;

    @Property(seed = "6", tries = 60)
    void theRulesHoldWhateverClientsDo(
            @ForAll SelectorKind selector,
            @ForAll boolean asynchronous,
            @ForAll boolean awaitModel,
            @ForAll long seed) {
        Simulation simulation =
                new Simulation(selector, asynchronous && selector != SelectorKind.EVERYONE, awaitModel, seed);

        for (int step = 0; step < STEPS; step++) {
            simulation.step();
            simulation.checkCountsMatchAssignments();
            simulation.checkNoPlaceIsVacantBesideAnEligibleClient();
            simulation.checkWorkUnderWayCanStillCount();
            simulation.checkEveryWaitHasADeadline();
            simulation.checkReasonsStayAsTheyWere();
        }

        assertThat(simulation.federation.completedRounds()).isGreaterThan(3);
    }

    private static final class Simulation extends QuietEffects {
        private final MemoryRecords records = new MemoryRecords();
        private final Random random;
        private final Federation federation;
        private final FederationRules rules;

        /** For each assignment that has not counted, the rounds that had completed when it was given. */
        private final Map<String, Integer> started = new HashMap<>();

        private final Map<String, String> reasons = new HashMap<>();
        private int completed;
        private String model;
        private boolean hasDeadline = true;
        private Instant now = Instant.EPOCH;

        Simulation(SelectorKind selector, boolean asynchronous, boolean awaitModel, long seed) {
            Map<String, Object> request = new HashMap<>(Map.of(
                    "clientsPerRound",
                    3,
                    "selector",
                    selector,
                    "awaitModel",
                    awaitModel,
                    "labels",
                    Map.of("ok", "yes")));
            if (asynchronous) {
                request.putAll(Map.of("concurrency", CONCURRENCY, "maxStaleness", MAX_STALENESS));
            }
            random = new Random(seed);
            federation = new Federation(
                    "simulation",
                    Api.JSON.convertValue(request, FederationRequest.class).withDefaults());
            rules = FederationRules.of(federation, records, this, () -> now);
        }

        @Override
        public void setDeadline(Duration term) {
            hasDeadline = true;
        }

        @Override
        public void cancelDeadline() {
            hasDeadline = false;
        }

        @Override
        public void ended() {
            hasDeadline = false;
        }

        @Override
        public void closed(RoundView round) {
            if (round.state() == RoundState.COMPLETED) {
                completed++;
                model = federation.settings().awaitModel() ? "models/" + round.number() : null;
            }
        }

        @Override
        public void assigned(List<Assignment> assignments) {
            assertThat(federation.state()).isEqualTo(FederationState.RUNNING);
            if (federation.settings().asynchronous()) {
                assertThat(records.training()).hasSizeLessThanOrEqualTo(CONCURRENCY);
            }
            for (Assignment each : assignments) {
                assertThat(rules.client(each.client()).admitted()).isTrue();
                assertThat(each.model()).as("the last completed round's model").isEqualTo(model);
                started.put(each.round() + "/" + each.client(), completed);
            }
        }

        @Override
        public void received(Receipt receipt) {
            if (receipt.outcome() == Receipt.Outcome.COUNTED) {
                Integer start = started.remove(receipt.round() + "/" + receipt.client());
                assertThat(start).as("counts once").isNotNull();
                assertThat(receipt.staleness())
                        .isEqualTo(completed - start)
                        .isLessThanOrEqualTo(federation.settings().maxStaleness());
                assertThat(records.round(receipt.countedIn()).orElseThrow().isOpen())
                        .isTrue();
            }
        }

        void step() {
            now = now.plusSeconds(random.nextInt(20));
            String id = "c" + random.nextInt(CLIENTS);
            int action = records.clients(List.of(id)).isEmpty() ? 0 : random.nextInt(50);
            if (action < 3) {
                ClientInfo info = new ClientInfo(
                        null,
                        1.0 + random.nextInt(50),
                        null,
                        random.nextInt(6) * 100,
                        Map.of("ok", random.nextInt(8) > 0 ? "yes" : "no"));
                rules.enrolment().register(Map.of(id, Optional.of(info)), CLIENTS);
            } else if (action < 14) {
                rules.enrolment().hear(rules.client(id), random.nextBoolean());
            } else if (action < 18) {
                rules.enrolment().lose(List.of(id));
            } else if (action < 39) {
                int round = Math.max(1, rules.client(id).lastRound() - (random.nextInt(5) == 0 ? 1 : 0));
                String failure = action == 18 ? "crashed" : null;
                rules.report(id, new TrainingResult(round, random.nextDouble(), null, null, 10, null, null, failure));
            } else {
                steer(action - 39);
            }
            rules.rounds().advance();
        }

        private void steer(int action) {
            Integer awaited = federation.awaitedRound();
            if ((action == 0 || action == 3) && hasDeadline) {
                hasDeadline = false;
                rules.rounds().deadlinePassed();
            } else if (action == 1 && !federation.state().ended()) {
                rules.steering().pause();
            } else if (action == 2 && random.nextInt(4) == 0) {
                rules.rounds().end(FederationState.FINISHED, "it was told to finish");
            } else if (awaited != null && action > 4) {
                rules.steering().publish(records.round(awaited).orElseThrow(), "models/" + awaited);
            } else {
                rules.steering().resume(Goal.UNCHANGED);
            }
        }

        void checkCountsMatchAssignments() {
            List<Assignment> all = IntStream.rangeClosed(1, federation.round())
                    .mapToObj(records::assignments)
                    .flatMap(List::stream)
                    .toList();
            assertThat(all.stream().filter(each -> each.state() == AssignmentState.TRAINING))
                    .as("each is its client's one piece of work")
                    .containsExactlyInAnyOrderElementsOf(records.training())
                    .hasSize(federation.training());
            for (int number = Math.max(1, federation.round() - 3); number <= federation.round(); number++) {
                RoundView round = records.round(number).orElseThrow().view();
                List<AssignmentState> states = records.assignments(number).stream()
                        .map(Assignment::state)
                        .toList();
                assertThat(round.counted())
                        .isEqualTo(all.stream()
                                .filter(each -> Objects.equals(each.countedIn(), round.number()))
                                .count());
                assertThat(round.training()).isEqualTo(Collections.frequency(states, AssignmentState.TRAINING));
                assertThat(round.training() + round.dropped() + round.late())
                        .isEqualTo(states.size() - Collections.frequency(states, AssignmentState.COUNTED));
                if (!(federation.settings().asynchronous()
                        && federation.settings().awaitModel())) {
                    // Results go on counting while BALANCED waits for a client that was late before.
                    boolean mayWait = !federation.settings().asynchronous()
                            && federation.settings().selector() == SelectorKind.BALANCED
                            && round.number() > 1;
                    int most = mayWait ? round.chosen() : requireNonNullElse(round.target(), CLIENTS);
                    assertThat(round.counted()).isLessThanOrEqualTo(most);
                }
            }
        }

        void checkNoPlaceIsVacantBesideAnEligibleClient() {
            if (federation.state() == FederationState.RUNNING) {
                Round round = rules.rounds().current().orElseThrow();
                if (federation.settings().asynchronous()
                        ? federation.training() < CONCURRENCY
                        : round.vacancies() > 0) {
                    assertThat(records.eligible(round.number(), 1)).isEmpty();
                }
            }
        }

        void checkWorkUnderWayCanStillCount() {
            for (Assignment each : records.training()) {
                assertThat(rules.rounds().current()).isPresent();
                assertThat(completed - started.get(each.round() + "/" + each.client()))
                        .isLessThanOrEqualTo(federation.settings().maxStaleness());
            }
        }

        void checkEveryWaitHasADeadline() {
            assertThat(hasDeadline)
                    .isEqualTo(!federation.state().ended() && federation.state() != FederationState.PAUSED);
        }

        void checkReasonsStayAsTheyWere() {
            if (records.round(federation.round()).map(Round::rationale).isEmpty()) {
                return;
            }
            for (Client client : records.allClients()) {
                String reason = new Explainer(federation, records).explain(client);
                if (reason.startsWith("Not chosen")) {
                    assertThat(reasons.computeIfAbsent(federation.round() + "/" + client.id(), key -> reason))
                            .isEqualTo(reason);
                }
            }
        }
    }
}
