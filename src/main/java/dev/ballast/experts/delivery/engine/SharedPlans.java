package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Proposals;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Has one plan made for each state in each window, however many replicas and shadows are in that state. */
final class SharedPlans {
    /** A plan does not serve a replica whose own cycle has this many times the tokens that it was made from. */
    private static final int MOST_OUTWEIGHED = 4;

    private SharedPlans() {}

    /** What the plan that a replica waits for goes by in the queue. */
    static String subject(Replica.Awaited awaited) {
        return "the replicas in state " + Long.toHexString(awaited.state());
    }

    /**
     * This window's plan for the owner's state, or else the late one that the replica asked for. Its own balancer may have
     * run meanwhile, and a plan from what it held before then is still better than none.
     */
    static Optional<SharedPlan> find(ExpertJob job, Replica replica, Owner owner, RankSet target) {
        Table<SharedPlan> plans = job.table(SharedPlan.class);
        Replica.Awaited awaited = replica.awaited;
        Optional<SharedPlan> current = plans.find(owner.state(target))
                .filter(plan ->
                        plan.window() == Windows.lastReady(job) && plan.tokens() >= replica.tokens / MOST_OUTWEIGHED);
        if (current.isPresent() || awaited == null || !awaited.target().equals(target)) {
            return current;
        }
        boolean anyStart = owner.tenure() == null && job.settings().maxMoves() == null;
        return plans.find(awaited.state())
                .filter(plan -> plan.window() >= awaited.window()
                        && plan.tables() == owner.serving().tables(target.shape()))
                .filter(plan -> anyStart || plan.from() == owner.placement().digest());
    }

    /** Has the plan made in the background, from these steps and the job's history as it is by then. */
    static void ask(
            ExpertJob job, Replica replica, Owner owner, RankSet target, List<long[][]> steps, PlanPriority priority) {
        long state = owner.state(target);
        Replica.Awaited earlier = replica.awaited;
        Replica.Awaited awaited = new Replica.Awaited(
                state, target, Windows.lastReady(job), earlier == null ? replica.last.number() : earlier.cycle());
        replica.awaited = awaited;
        // Serving stands still for a forced plan, and counts alone give the fastest.
        boolean forced = priority == PlanPriority.FORCED;
        List<long[][]> used = forced ? List.of() : steps;
        job.effects()
                .planLater(new PlanTask(
                        subject(awaited),
                        priority,
                        PlanTask.bytesOf(
                                job.settings(), used.size() + (owner.placement().table() == null ? 1 : 5)),
                        later -> waitingFor(later, state).findAny().isPresent(),
                        later -> prepare(later, owner, target, used, forced),
                        (later, refusal) -> refused(later, state, refusal)));
    }

    static void clear(ExpertJob job) {
        job.table(SharedPlan.class).all().forEach(plan -> remove(job, plan));
    }

    private static Supplier<Consumer<ExpertJob>> prepare(
            ExpertJob job, Owner owner, RankSet target, List<long[][]> steps, boolean forced) {
        long ready = Windows.lastReady(job);
        List<long[][]> windows = ready == 0 ? Windows.recent(job) : Windows.endingWith(job, ready);
        Routing routing = forced ? null : RoutingSamples.current(job).orElse(null);
        Supplier<Proposal> planning = Proposals.prepare(owner, target, new Proposals.Workload(windows, steps, routing));
        return () -> {
            Proposal proposal = Proposal.timed(planning);
            return later -> adopt(later, owner, proposal);
        };
    }

    /** A live replica takes the plan with the request that waits for it, or with its next. A shadow takes it now. */
    private static void adopt(ExpertJob job, Owner owner, Proposal proposal) {
        Placement to = proposal.plan().to();
        long state = owner.state(to.rankSet());
        List<Replica> waiting = waitingFor(job, state).toList();
        if (waiting.isEmpty() || !job.settings().equals(owner.serving().settings())) {
            return;
        }
        long window = Windows.lastReady(job);
        Set<Long> wanted = Fleet.all(job).stream()
                .flatMap(replica -> Stream.ofNullable(replica.awaited))
                .map(Replica.Awaited::state)
                .collect(Collectors.toSet());
        job.table(SharedPlan.class).all().stream()
                .filter(old -> old.window() < window && !wanted.contains(old.state()))
                .forEach(old -> remove(job, old));
        SharedPlan plan = new SharedPlan(
                state,
                window,
                Stream.of(proposal.plan().loads()).flatMapToLong(LongStream::of).sum(),
                owner.placement().digest(),
                owner.serving().tables(to.shape()),
                proposal.figures(),
                proposal.plan().curve(),
                proposal.planningTime());
        job.table(SharedPlan.class).put(state, plan);
        job.table(SharedPlan.Target.class).put(state, new SharedPlan.Target(to));
        job.effects().planned(proposal.planningTime());
        waiting.stream()
                .filter(replica -> replica.last.outcome() == Replica.Outcome.SHADOWED)
                .forEach(replica -> ShadowMode.take(job, Fleet.save(job, replica), plan));
    }

    /** A shadow just asks again. So does an engine whose ranks have changed, as it cannot stay as it is. */
    private static void refused(ExpertJob job, long state, Refusal refusal) {
        List<Replica> live = waitingFor(job, state)
                .filter(replica -> replica.last.outcome() != Replica.Outcome.SHADOWED)
                .toList();
        for (Replica replica : live) {
            replica.fail("it got no plan, as " + refusal.getMessage());
            if (!replica.isPlanning()) {
                replica.awaited = null;
            } else if (!CycleRules.isForced(job, replica)) {
                replica.stay(replica.trouble);
            }
            Fleet.save(job, replica);
        }
        if (!live.isEmpty()) {
            List<String> names = live.stream().map(replica -> replica.name).toList();
            job.effects()
                    .event(
                            "TRIGGER_REFUSED",
                            "No plan for %s: %s".formatted(Words.naming("replica", names), refusal.getMessage()));
        }
    }

    private static Stream<Replica> waitingFor(ExpertJob job, long state) {
        return Fleet.all(job).stream().filter(replica -> replica.awaited != null && replica.awaited.state() == state);
    }

    private static void remove(ExpertJob job, SharedPlan plan) {
        job.table(SharedPlan.class).remove(plan.state());
        job.table(SharedPlan.Target.class).remove(plan.state());
    }
}
