package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Proposals;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The engines set the pace. What an operator starts is for one replica, and is the answer to its next cycle. */
final class EngineDelivery implements Delivery {
    static void require(ExpertJob job) {
        if (!(job.delivery() instanceof EngineDelivery)) {
            throw Refusal.conflict(
                    "the job's delivery is %s, which has no replicas; declare it with ENGINE",
                    job.settings().delivery());
        }
    }

    @Override
    public DeliveryMode mode() {
        return DeliveryMode.ENGINE;
    }

    @Override
    public void checkDeclaration(ExpertSettings settings, @Nullable Placement declared) {
        settings.requireNoMindie();
    }

    @Override
    public void leave(ExpertJob job) {
        List<String> names =
                Fleet.all(job).stream().map(replica -> replica.name).toList();
        if (!names.isEmpty()) {
            throw Refusal.conflict(
                    "another delivery would cut off %s; delete them first", Words.naming("replica", names));
        }
    }

    @Override
    public void configured(ExpertJob job, ExpertSettings before) {
        TriggerSchedule.stop(job);
        if (!job.settings().equals(before)) {
            SharedPlans.clear(job);
        }
    }

    @Override
    public void modeWasSet(ExpertJob job) {
        TrialRules.modeWasSet(job);
        if (job.settings().shadow()) {
            Modes.handBack(job);
        }
    }

    /** Unless one is named, it is the replica that holds the live placement, or the job while it has no replica. */
    @Override
    public Owner owner(ExpertJob job, @Nullable String name) {
        Optional<Replica> found = name != null
                ? Optional.of(addressee(job, name))
                : Fleet.all(job).stream()
                        .sorted(Comparator.comparing((Replica replica) -> replica.last.at())
                                .reversed())
                        .filter(replica -> Arrays.deepEquals(
                                Fleet.held(job, replica).experts(), job.live().experts()))
                        .findFirst();
        return found.map(replica -> replica.owner(job, Fleet.held(job, replica), replica.placed))
                .orElseGet(() -> Owner.of(job));
    }

    @Override
    public Serving serving(ExpertJob job, @Nullable String name) {
        return Fleet.find(job, name).map(replica -> replica.serving(job)).orElseGet(job.settings()::serving);
    }

    @Override
    public boolean offers(ExpertJob job, Rearrangement rearrangement, Action action) {
        Optional<Replica> replica = Fleet.find(job, rearrangement.origin().replica());
        if (action == Action.CANCEL) {
            return !rearrangement.state().isInFlight()
                    || replica.filter(found -> canCancel(job, found)).isPresent();
        }
        return replica.filter(found -> obstacle(job, found).isEmpty())
                .filter(found ->
                        action == Action.ROLLBACK || rearrangement.origin().fromVersion() == found.version)
                .isPresent();
    }

    @Override
    public void reported(ExpertJob job, LoadWindow before, List<CountedReport> reports) {}

    @Override
    public Supplier<Proposal> preparePlan(ExpertJob job, Owner owner, RankSet target, TriggerRequest request) {
        if (!request.isDryRun() && !target.equals(owner.placement().rankSet())) {
            throw Refusal.invalid(
                    "an engine names its own ranks in each cycle; leave out `ranks`, `nodes` and `deadRanks`");
        }
        return Proposals.prepare(job, owner, target, request);
    }

    /** Whether there is room depends on the replica, which {@link #start} checks. */
    @Override
    public void makeWay(ExpertJob job, Collection<Integer> deadRanks) {}

    @Override
    public void start(ExpertJob job, Rearrangement proposed) {
        String name = proposed.origin().replica();
        if (name == null) {
            throw Refusal.conflict("no replica holds the live placement; name one as `replica` in a new trigger");
        }
        Replica replica = addressee(job, name);
        obstacle(job, replica).ifPresent(refusal -> {
            throw refusal;
        });
        // What a replica held before a plan around a dead rank has its ranks, but lacks experts.
        if (!Layouts.canServe(
                job.planOf(proposed).to(), Fleet.held(job, replica).rankSet(), job.settings())) {
            throw Refusal.conflict("that placement needs other ranks than replica %s has", name);
        }
        replica.inFlight = Lifecycle.stage(job, proposed).id();
        Fleet.save(job, replica);
    }

    @Override
    public void cancel(ExpertJob job, Rearrangement staging, String reason) {
        Replica replica = Fleet.find(job, staging.origin().replica()).orElseThrow();
        if (!canCancel(job, replica)) {
            throw Refusal.conflict(
                    "replica %s has been given rearrangement %d, and moves its own weights; roll it back once it is DONE",
                    replica.name, staging.id());
        }
        Fleet.cancelInFlight(job, replica, reason);
        if (replica.last.outcome() == Replica.Outcome.MOVED) {
            replica.stay(reason);
        }
        Fleet.save(job, replica);
    }

    @Override
    public Waiting waiting(ExpertJob job, Rearrangement inFlight) {
        return new Waiting(
                List.of(),
                Fleet.find(job, inFlight.origin().replica()).map(Fleet::silence).flatMap(job::dueAt));
    }

    @Override
    public Set<String> timerKinds() {
        return Set.of(Fleet.SILENCE);
    }

    @Override
    public void timerDue(ExpertJob job, TimerName timer) {
        job.table(Replica.class)
                .find(Long.parseLong(timer.holder()))
                .ifPresent(replica -> Fleet.forget(
                        job, replica, "it sent no cycle for " + Durations.format(Fleet.timeout(job.settings()))));
    }

    /** Replicas hold placements of their own, and none of them need be the live one. */
    @Override
    public Optional<Double> balance(ExpertJob job) {
        return Fleet.all(job).isEmpty()
                ? Delivery.super.balance(job)
                : FleetHealth.mean(job, replica -> replica.balances.counted());
    }

    @Override
    public Optional<StepTime> time(ExpertJob job) {
        return FleetHealth.time(job);
    }

    @Override
    public List<Metric> metrics(ExpertJob job) {
        return Stream.concat(FleetHealth.metrics(job).stream(), TrialRules.metrics(job).stream())
                .toList();
    }

    @Override
    public List<String> concerns(ExpertJob job) {
        return Stream.concat(FleetHealth.concerns(job).stream(), TrialRules.concerns(job).stream())
                .toList();
    }

    private static Replica addressee(ExpertJob job, String name) {
        return Fleet.find(job, name)
                .orElseThrow(() -> Refusal.conflict("that is for replica %s, which the job does not have", name));
    }

    /** Why the replica can be given no order now. */
    private static Optional<Refusal> obstacle(ExpertJob job, Replica replica) {
        Long other = replica.inFlight;
        if (other != null) {
            return Optional.of(Refusal.conflict(
                            "replica %s has yet to show rearrangement %d; pause the job, and wait for the replica's next cycle",
                            replica.name, other)
                    .with("rearrangement", other));
        }
        return Modes.shadow(job, replica)
                .map(why ->
                        Refusal.conflict("%s, so replica %s follows no plan; make it live first", why, replica.name));
    }

    private static boolean canCancel(ExpertJob job, Replica replica) {
        return replica.last.outcome() != Replica.Outcome.MOVED || Fleet.isSilent(job, replica);
    }
}
