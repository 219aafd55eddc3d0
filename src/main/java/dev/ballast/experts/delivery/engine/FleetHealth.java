package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts a job's replicas into concerns and gauges. Silent ones count in no mean. */
final class FleetHealth {
    private FleetHealth() {}

    static Optional<String> concern(ExpertJob job, Replica replica) {
        if (Fleet.isSilent(job, replica)) {
            return Optional.of("no cycle for " + Words.roughly(Duration.between(replica.last.at(), job.now())));
        }
        return replica.isFailing() ? Optional.of(replica.trouble) : Optional.empty();
    }

    static List<String> concerns(ExpertJob job) {
        List<String> concerns = new ArrayList<>();
        List<String> silent = Fleet.all(job).stream()
                .filter(replica -> Fleet.isSilent(job, replica))
                .map(replica -> replica.name)
                .toList();
        if (!silent.isEmpty()) {
            concerns.add(
                    "no cycle lately from %s; delete any that has gone".formatted(Words.naming("replica", silent)));
        }
        heard(job)
                .filter(Replica::isFailing)
                .collect(Collectors.groupingBy(
                        replica -> replica.trouble,
                        TreeMap::new,
                        Collectors.mapping(replica -> replica.name, Collectors.toList())))
                .forEach((trouble, names) -> concerns.add(
                        "Ballast is not balancing %s: %s".formatted(Words.naming("replica", names), trouble)));
        List<FleetView.Refused> refused = FleetRecord.of(job).refusedLately(job);
        if (!refused.isEmpty()) {
            concerns.add("refused %s: %s"
                    .formatted(
                            Words.naming(
                                    "replica",
                                    refused.stream()
                                            .map(FleetView.Refused::name)
                                            .toList()),
                            refused.get(refused.size() - 1).reason()));
        }
        return concerns;
    }

    static Optional<Double> mean(ExpertJob job, Function<Replica, @Nullable Double> figure) {
        return heard(job).map(figure).filter(Objects::nonNull).mapToDouble(Double::doubleValue).average().stream()
                .boxed()
                .findAny();
    }

    static Optional<StepTime> time(ExpertJob job) {
        return mean(job, replica -> replica.time == null ? null : replica.time.compute())
                .flatMap(compute -> mean(job, replica -> replica.time == null ? null : replica.time.exchange())
                        .map(exchange -> StepTime.of(compute, exchange)));
    }

    static List<Delivery.Metric> metrics(ExpertJob job) {
        List<Replica> all = Fleet.all(job);
        List<Delivery.Metric> metrics = new ArrayList<>();
        for (ReplicaView.State state : ReplicaView.State.values()) {
            metrics.add(replicas(
                    state.name(),
                    all.stream()
                            .filter(replica -> ReplicaView.State.of(job, replica) == state)
                            .count()));
        }
        int refused = FleetRecord.of(job).refusedLately(job).size();
        metrics.add(replicas("REFUSED", refused));
        metrics.add(new Delivery.Metric(
                "ballast.experts.replicas.troubled",
                "Replicas that are silent or refused, or that Ballast fails to balance",
                (double) (refused
                        + all.stream()
                                .filter(replica -> concern(job, replica).isPresent())
                                .count())));
        addMean(
                metrics,
                job,
                "balance.predicted",
                "What was predicted for the replicas' last cycles",
                replica -> replica.balances.predicted());
        addMean(
                metrics,
                job,
                "balance.measured",
                "What their ranks really had in them",
                replica -> replica.balances.measured());
        addMean(
                metrics,
                job,
                "balance.shadow.gain",
                "How much better Ballast would have done than the engine's balancer",
                replica -> replica.shadow == null || replica.shadowEnded || replica.shadow.cycles() == 0
                        ? null
                        : replica.shadow.ballastBalance() - replica.shadow.engineBalance());
        return metrics;
    }

    private static Stream<Replica> heard(ExpertJob job) {
        return Fleet.all(job).stream().filter(replica -> !Fleet.isSilent(job, replica));
    }

    private static Delivery.Metric replicas(String state, long count) {
        return new Delivery.Metric(
                "ballast.experts.replicas", "Replicas, by who balances them", (double) count, List.of("state", state));
    }

    private static void addMean(
            List<Delivery.Metric> metrics,
            ExpertJob job,
            String name,
            String description,
            Function<Replica, @Nullable Double> figure) {
        mean(job, figure)
                .ifPresent(mean -> metrics.add(new Delivery.Metric("ballast.experts." + name, description, mean)));
    }
}
