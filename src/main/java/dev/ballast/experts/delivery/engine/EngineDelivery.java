package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Proposals;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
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
    public void configured(ExpertJob job, ExpertSettings before) {
        TriggerSchedule.stop(job);
    }

    @Override
    public void reported(ExpertJob job, LoadWindow before, List<CountedReport> reports) {}

    @Override
    public Supplier<Proposal> preparePlan(ExpertJob job, RankSet target, TriggerRequest request) {
        if (!request.isDryRun() && !target.equals(job.rankSet())) {
            throw Refusal.invalid(
                    "an engine names its own ranks in each cycle; leave out `ranks`, `nodes` and `deadRanks`");
        }
        return Proposals.prepare(job, target, request);
    }

    /** Whether there is room depends on the replica, which {@link #start} checks. */
    @Override
    public void makeWay(ExpertJob job, Collection<Integer> deadRanks) {}

    @Override
    public void start(ExpertJob job, Rearrangement proposed) {
        if (job.settings().shadow()) {
            throw Refusal.conflict(
                    "job '%s' is in shadow mode, so its engines follow no plan; declare it with \"shadow\": false first",
                    job.name());
        }
        Replica replica = addressee(job, proposed);
        Long other = replica.inFlight();
        RearrangementPlan plan = job.planOf(proposed);
        if (other != null) {
            throw Refusal.conflict(
                            "replica %s has yet to show rearrangement %d; pause the job, and wait for the replica's next cycle",
                            replica.name(), other)
                    .with("rearrangement", other);
        }
        Placement held = Fleet.held(job, replica);
        if (!plan.to().rankSet().equals(held.rankSet())) {
            throw Refusal.conflict("that placement is for other ranks than replica %s has", replica.name());
        }
        Rearrangement addressed = proposed.forReplica(replica.name());
        Lifecycle.stage(
                job, Lifecycle.revise(job, addressed, Proposal.between(job.settings(), held, plan.to(), plan.loads())));
        Fleet.save(job, replica.withInFlight(proposed.id()));
    }

    @Override
    public void cancel(ExpertJob job, Rearrangement staging, String reason) {
        Replica replica = Fleet.find(job, staging.origin().replica()).orElseThrow();
        if (replica.last().outcome() == Replica.Outcome.MOVED) {
            throw Refusal.conflict(
                    "replica %s has been given rearrangement %d, and moves its own weights; roll it back once it is DONE",
                    replica.name(), staging.id());
        }
        Lifecycle.finish(job, staging, RearrangementState.CANCELLED, reason);
        Fleet.save(job, replica.withInFlight(null));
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

    /** Several replicas hold placements of their own, and none of them need be the live one. */
    @Override
    public Optional<Double> balance(ExpertJob job) {
        List<Replica> all = Fleet.all(job);
        if (all.size() < 2) {
            return Delivery.super.balance(job);
        }
        return all.stream()
                .map(replica -> replica.balances().counted())
                .filter(Objects::nonNull)
                .mapToDouble(Double::doubleValue)
                .average()
                .stream()
                .boxed()
                .findAny();
    }

    @Override
    public List<Metric> metrics(ExpertJob job) {
        List<Replica> all = Fleet.all(job);
        List<Metric> metrics = new ArrayList<>(
                List.of(new Metric("ballast.experts.replicas", "Replicas that send cycles", all.size())));
        addMean(
                metrics,
                "predicted",
                "What was predicted for the replicas' last cycles",
                all.stream().map(replica -> replica.balances().predicted()));
        addMean(
                metrics,
                "measured",
                "What their ranks really had in them",
                all.stream().map(replica -> replica.balances().measured()));
        List<ShadowTotals> shadows = all.stream()
                .map(Replica::shadow)
                .filter(Objects::nonNull)
                .filter(totals -> totals.cycles() > 0)
                .toList();
        addMean(
                metrics,
                "shadow.gain",
                "How much better Ballast would have done than the engine's balancer",
                shadows.stream().map(totals -> totals.ballastBalance() - totals.engineBalance()));
        return metrics;
    }

    private static void addMean(
            List<Metric> metrics, String name, String description, Stream<@Nullable Double> values) {
        values.filter(Objects::nonNull)
                .mapToDouble(Double::doubleValue)
                .average()
                .ifPresent(mean -> metrics.add(new Metric("ballast.experts.balance." + name, description, mean)));
    }

    /** The replica that it was proposed for, or whose rearrangement it undoes, or else the one that holds the live placement. */
    private static Replica addressee(ExpertJob job, Rearrangement proposed) {
        Long undone = proposed.origin().rollbackOf();
        String name =
                (undone == null ? proposed : job.rearrangement(undone)).origin().replica();
        if (name != null) {
            return Fleet.find(job, name)
                    .orElseThrow(() -> Refusal.conflict("that is for replica %s, which has gone", name));
        }
        return Fleet.all(job).stream()
                .filter(replica -> Arrays.deepEquals(
                        Fleet.held(job, replica).experts(), job.live().experts()))
                .findFirst()
                .orElseThrow(() ->
                        Refusal.conflict("no replica holds the live placement; each is planned for at its next cycle"));
    }
}
