package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.MemoryJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.experts.rules.rearrangement.OperatorCommands;
import dev.ballast.platform.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** Drives the real rules with restarts, resizes, lost answers, late and dropped plans, and an operator who interferes. */
final class FleetSimulation {
    private static final Duration CYCLE = Duration.ofSeconds(5);

    private final Random random;
    private final MemoryJob stored;
    private final List<SimulatedEngine> engines =
            Stream.of("a", "b", "c", "d", "e").map(SimulatedEngine::new).toList();
    private final Map<String, PlanTask> queued = new LinkedHashMap<>();
    private final List<Consumer<ExpertJob>> made = new ArrayList<>();
    private final Map<Replica.Outcome, Integer> outcomes = new EnumMap<>(Replica.Outcome.class);
    private long[][] load;

    FleetSimulation(long seed) {
        random = new Random(seed);
        Map<String, Object> settings = new HashMap<>(Map.of(
                "layers",
                SimulatedEngine.LAYERS,
                "experts",
                SimulatedEngine.EXPERTS,
                "ranks",
                4,
                "slots",
                12,
                "delivery",
                "ENGINE",
                "minGain",
                0.005,
                "coolDown",
                Duration.ZERO,
                "replicaTimeout",
                Duration.ofMinutes(20)));
        if (seed % 4 == 0) {
            settings.put("dispatch", Dispatch.TABLE);
        }
        stored = new MemoryJob(MemoryJob.settings(settings), new EngineDelivery());
        shiftLoad();
    }

    /** Returns how often each kind of answer was given. */
    Map<Replica.Outcome, Integer> run(int steps) {
        for (int step = 0; step < steps; step++) {
            act(engines.get(random.nextInt(engines.size())));
            eachRearrangementInFlightHasItsReplica();
        }
        theFleetComesToRestBalanced();
        return outcomes;
    }

    private void act(SimulatedEngine engine) {
        int draw = random.nextInt(100);
        if (draw < 55) {
            talk(engine);
        } else if (draw < 80) {
            work(random.nextInt(12) == 0);
        } else if (draw < 83) {
            restart(engine);
        } else if (draw < 87 && engine.open == null) {
            engine.ranks = 4 + random.nextInt(3);
            engine.dead = random.nextInt(3) == 0 ? List.of(random.nextInt(4)) : List.of();
        } else if (draw < 89) {
            // It gave up waiting, or could not carry the plan out.
            engine.open = null;
        } else if (draw < 92) {
            shiftLoad();
        } else if (draw < 95) {
            stored.pass(Duration.ofSeconds(1L << random.nextInt(11)));
        } else {
            interfere(engine.name);
        }
    }

    private void talk(SimulatedEngine engine) {
        boolean fresh = engine.open == null;
        if (fresh) {
            engine.send(load);
        }
        Optional<CycleAnswer> answer = fresh || random.nextBoolean() ? send(engine) : stopWaiting(engine);
        // An answer that is lost is asked for again.
        if (answer.isPresent() && random.nextInt(5) > 0) {
            engine.follow(answer.get(), random);
        }
    }

    private Optional<CycleAnswer> send(SimulatedEngine engine) {
        if (Fleet.find(stored.read(), engine.name).isEmpty()) {
            engine.first = null;
        }
        return answer(
                engine, job -> CycleRules.begin(job, engine.name, engine.number, engine.open.resolve(job.settings())));
    }

    private Optional<CycleAnswer> stopWaiting(SimulatedEngine engine) {
        try {
            return answer(engine, job -> {
                CycleRules.resume(job, engine.name, engine.number, engine.incarnation());
                return CycleRules.defer(job, engine.name, engine.number, engine.incarnation());
            });
        } catch (Refusal refusal) {
            assertThat(refusal.getMessage()).containsAnyOf("for the new ranks", "was forgotten");
            return Optional.empty();
        }
    }

    private Optional<CycleAnswer> answer(SimulatedEngine engine, Function<ExpertJob, Replica> step) {
        Optional<CycleAnswer> answer = stored.change(job -> Optional.of(step.apply(job))
                .filter(replica -> !replica.isPlanning())
                .map(replica -> CycleAnswer.of(job, replica, engine.open.form()).get()));
        answer.ifPresent(given -> check(engine, given));
        return answer;
    }

    private void check(SimulatedEngine engine, CycleAnswer answer) {
        if (engine.first != null) {
            assertThat(answer.shadow()).as("a retry gets the same answer").isEqualTo(engine.first.shadow());
            assertThat(answer.placement()).as("a retry gets the same answer").isEqualTo(engine.first.placement());
            return;
        }
        engine.first = answer;
        ExpertJob job = stored.read();
        Replica replica = Fleet.require(job, engine.name);
        outcomes.merge(replica.last.outcome(), 1, Integer::sum);
        if (Modes.shadow(job, replica).isPresent() && replica.last.at().equals(job.now())) {
            assertThat(answer.shadow())
                    .as("a replica in shadow mode gets no plan")
                    .isTrue();
        }
        if (answer.shadow()) {
            assertThat(answer.changedLayers()).isEmpty();
            return;
        }
        Cycle cycle = engine.open.resolve(job.settings());
        Placement next = new Placement(
                cycle.target(), answer.changedLayers().isEmpty() ? engine.open.placement() : answer.placement());
        assertThat(Layouts.canServe(next, cycle.target(), job.settings()))
                .as("it can serve on the ranks that it named")
                .isTrue();
        assertThat(answer.moves())
                .isEqualTo(Placements.moves(
                        cycle.held().without(cycle.target().deadRanks()), next.living(), engine.width));
        assertThat(replica.placed || answer.rearrangement() != null)
                .as("its own balancer is held off only for Ballast's choice")
                .isTrue();
        if (answer.routes() != null) {
            everyRouteLeadsToItsExpert(answer, next);
        } else {
            assertThat(answer.tableId())
                    .as("it has the table that it is to keep")
                    .isEqualTo(engine.tableId);
        }
    }

    private static void everyRouteLeadsToItsExpert(CycleAnswer answer, Placement next) {
        for (int layer = 0; layer < SimulatedEngine.LAYERS; layer++) {
            int[] row = next.living()[layer];
            for (CycleAnswer.Route route : answer.routes().get(layer)) {
                assertThat(next.rankSet().aliveRanks().map(sender -> row[route.slots()[sender]]))
                        .containsOnly(route.expert());
            }
        }
    }

    private void eachRearrangementInFlightHasItsReplica() {
        assertThat(stored.inFlight())
                .containsExactlyInAnyOrderElementsOf(Fleet.all(stored.read()).stream()
                        .map(replica -> replica.inFlight)
                        .filter(Objects::nonNull)
                        .toList());
    }

    private void restart(SimulatedEngine engine) {
        engine.restart(3 + random.nextInt(2));
        if (random.nextBoolean()) {
            StartRequest start = new StartRequest(4, 4 * engine.width, null, engine.incarnation(), null, null, true);
            CycleAnswer answer = stored.change(job -> {
                CycleRules.begin(job, engine.name, Replica.START, start.resolve(job.settings()));
                Replica replica = CycleRules.defer(job, engine.name, Replica.START, engine.incarnation());
                outcomes.merge(replica.last.outcome(), 1, Integer::sum);
                return CycleAnswer.of(job, replica, start.form()).get();
            });
            Placements.validate(engine.shape(), answer.placement());
            engine.placement = answer.placement();
            engine.tableId = answer.tableId();
        }
    }

    /** One step of the plan queue. A plan is taken into the job some time after it has read it. */
    private void work(boolean drop) {
        stored.takePlans().forEach(task -> queued.put(task.subject(), task));
        if (!made.isEmpty()) {
            stored.run(made.remove(0));
        }
        queued.keySet().stream()
                .findFirst()
                .map(queued::remove)
                .ifPresent(task -> made.add(
                        drop
                                ? job -> task.onRefusal().accept(job, Refusal.tooMany("there is no room"))
                                : stored.plan(task)));
    }

    private void interfere(String name) {
        try {
            stored.run(job -> {
                switch (random.nextInt(8)) {
                    case 0 -> Declarations.pause(job, true);
                    case 1, 2 -> Declarations.pause(job, false);
                    case 3 -> Modes.set(job, name, true);
                    case 4, 5 -> Modes.set(job, name, null);
                    case 6 -> Fleet.find(job, name).ifPresent(replica -> Fleet.forget(job, replica, "it was deleted"));
                    default ->
                        Fleet.find(job, name)
                                .map(replica -> replica.lastMove)
                                .ifPresent(id -> OperatorCommands.rollback(job, id));
                }
            });
        } catch (Refusal refusal) {
            assertThat(refusal.kind()).isEqualTo(Refusal.Kind.CONFLICT);
        }
    }

    private void theFleetComesToRestBalanced() {
        stored.run(job -> {
            Declarations.pause(job, false);
            engines.forEach(engine -> Modes.set(job, engine.name, null));
        });
        engines.forEach(engine -> engine.open = null);
        int quietRounds = 0;
        for (int round = 0; round < Policy.WINDOWS || (round < 60 && quietRounds < 2); round++) {
            stored.pass(CYCLE);
            boolean quiet = true;
            for (SimulatedEngine engine : engines) {
                CycleAnswer answer = cycleInPeace(engine);
                quiet &= !answer.shadow()
                        && answer.changedLayers().isEmpty()
                        && !answer.reason().contains("other replicas");
            }
            quietRounds = quiet ? quietRounds + 1 : 0;
        }
        assertThat(quietRounds)
                .as("rounds in which Ballast keeps every replica as it is")
                .isGreaterThanOrEqualTo(2);
        for (SimulatedEngine engine : engines) {
            Plan best =
                    new Planner(1).plan(PlanRequest.of(engine.shape(), load).withDeadRanks(Set.copyOf(engine.dead)));
            // One swap is a sixth of these slots, so a gain of several percent may not pay for it.
            assertThat(Fleet.require(stored.read(), engine.name).balances.counted())
                    .isGreaterThan(best.balance() - 0.1);
        }
        assertThat(FleetHealth.concerns(stored.read())).isEmpty();
    }

    private CycleAnswer cycleInPeace(SimulatedEngine engine) {
        engine.send(load);
        send(engine);
        do {
            work(false);
        } while (!made.isEmpty());
        CycleAnswer answer = send(engine).orElseThrow();
        engine.follow(answer, random);
        return answer;
    }

    private void shiftLoad() {
        load = Stream.generate(() -> random.longs(SimulatedEngine.EXPERTS, 20, 70)
                        .map(root -> root * root)
                        .toArray())
                .limit(SimulatedEngine.LAYERS)
                .toArray(long[][]::new);
    }
}
