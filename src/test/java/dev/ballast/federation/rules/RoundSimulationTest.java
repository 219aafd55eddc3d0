package dev.ballast.federation.rules;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.federation.web.FederationRequest;
import dev.ballast.testing.Api;
import java.time.Instant;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Clients come, go, fail and repeat themselves at random, and the rules must hold after every step. */
class RoundSimulationTest {
    private static final int CLIENTS = 12;
    private static final int STEPS = 400;

    @Property(seed = "6", tries = 40)
    void theRulesHoldWhateverClientsDo(@ForAll SelectorKind selector, @ForAll long seed) {
        Simulation simulation = new Simulation(selector, seed);

        for (int step = 0; step < STEPS; step++) {
            simulation.step();
            simulation.checkCountsMatchAssignments();
            simulation.checkNoPlaceIsVacantBesideAnEligibleClient();
            simulation.checkAssignedClientsAreBusy();
        }

        assertThat(simulation.rules.federation().completedRounds()).isGreaterThan(3);
    }

    private static final class Simulation extends QuietEffects {
        private final MemoryRecords records = new MemoryRecords();
        private final Set<String> counted = new HashSet<>();
        private final Random random;
        private final FederationRules rules;
        private Instant now = Instant.EPOCH;

        Simulation(SelectorKind selector, long seed) {
            Map<String, Object> request = Map.of(
                    "clientsPerRound", 3, "selector", selector, "maxEmptyRounds", STEPS, "labels", Map.of("ok", "yes"));
            FederationSettings settings =
                    Api.JSON.convertValue(request, FederationRequest.class).withDefaults();
            random = new Random(seed);
            rules = FederationRules.of(new Federation("simulation", settings), records, this, () -> now);
        }

        @Override
        public void assigned(List<Assignment> assignments) {
            assertThat(assignments)
                    .allSatisfy(each ->
                            assertThat(rules.client(each.client()).admitted()).isTrue());
        }

        @Override
        public void received(Receipt receipt) {
            if (receipt.outcome() == Receipt.Outcome.COUNTED) {
                assertThat(counted.add(receipt.round() + "/" + receipt.client()))
                        .as("counts once")
                        .isTrue();
                assertThat(records.round(receipt.round()).orElseThrow().isOpen())
                        .isTrue();
            }
        }

        void step() {
            now = now.plusSeconds(random.nextInt(20));
            String id = "c" + random.nextInt(CLIENTS);
            int action = records.clients(List.of(id)).isEmpty() ? 0 : random.nextInt(40);
            if (action < 3) {
                ClientInfo info = new ClientInfo(
                        null, 1.0 + random.nextInt(50), null, null, Map.of("ok", random.nextInt(8) > 0 ? "yes" : "no"));
                rules.enrolment().register(Map.of(id, Optional.of(info)), CLIENTS);
            } else if (action < 14) {
                rules.enrolment().hear(rules.client(id), random.nextBoolean());
            } else if (action < 18) {
                rules.enrolment().lose(List.of(id));
            } else if (action < 39) {
                int round = Math.max(1, rules.client(id).lastRound() - (random.nextInt(5) == 0 ? 1 : 0));
                String failure = action == 18 ? "crashed" : null;
                rules.report(id, new TrainingResult(round, random.nextDouble(), null, null, 10, null, null, failure));
            } else if (rules.rounds().current().isPresent()) {
                rules.rounds().deadlinePassed();
            }
            rules.rounds().advance();
        }

        void checkCountsMatchAssignments() {
            int latest = rules.federation().round();
            for (int number = Math.max(1, latest - 2); number <= latest; number++) {
                RoundView round = records.round(number).orElseThrow().view();
                List<AssignmentState> states = records.assignments(number).stream()
                        .map(Assignment::state)
                        .toList();
                assertThat(round.counted()).isEqualTo(Collections.frequency(states, AssignmentState.COUNTED));
                assertThat(round.training()).isEqualTo(Collections.frequency(states, AssignmentState.TRAINING));
                assertThat(round.training() + round.counted() + round.dropped() + round.late())
                        .isEqualTo(states.size());
                assertThat(round.counted()).isLessThanOrEqualTo(requireNonNullElse(round.target(), CLIENTS));
                assertThat(round.state() == RoundState.OPEN || round.training() == 0)
                        .as("one assignment at a time")
                        .isTrue();
            }
        }

        void checkNoPlaceIsVacantBesideAnEligibleClient() {
            rules.rounds()
                    .current()
                    .filter(round -> round.vacancies() > 0)
                    .ifPresent(round ->
                            assertThat(records.eligible(round.number(), 1)).isEmpty());
        }

        void checkAssignedClientsAreBusy() {
            assertThat(records.training(rules.federation().round()))
                    .allSatisfy(each ->
                            assertThat(rules.client(each.client()).state()).isEqualTo(ClientState.TRAINING));
        }
    }
}
