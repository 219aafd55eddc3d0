package dev.ballast.console;

import dev.ballast.experts.delivery.engine.FleetView;
import dev.ballast.experts.delivery.engine.ReplicaView;
import dev.ballast.experts.delivery.engine.ShadowTotals;
import dev.ballast.experts.planner.StepTime;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a fleet's replicas add up to. Silent ones count in no mean. */
public final class FleetSummary {
    private final FleetView fleet;
    private final List<ReplicaView> heard;

    FleetSummary(FleetView fleet) {
        this.fleet = fleet;
        this.heard = fleet.replicas().stream()
                .filter(replica -> replica.state() != ReplicaView.State.SILENT)
                .toList();
    }

    /** The names of those that are silent, refused or not being balanced. */
    public List<String> troubled() {
        return Stream.concat(
                        fleet.refused().stream().map(FleetView.Refused::name),
                        fleet.replicas().stream()
                                .filter(replica -> replica.concern() != null)
                                .map(ReplicaView::name))
                .distinct()
                .toList();
    }

    /** The engine's predicted time over Ballast's, as shadow mode found them. Null if it has found none. */
    public @Nullable Double predictedSpeedup() {
        StepTime engine = inShadow(ShadowTotals::engineTime);
        StepTime ballast = inShadow(ShadowTotals::ballastTime);
        return engine == null || ballast == null ? null : Double.valueOf(engine.total() / ballast.total());
    }

    public TimeBars times() {
        return new TimeBars()
                .with("Engine's balancer, in shadow mode", inShadow(ShadowTotals::engineTime))
                .with("Ballast, on the same loads", inShadow(ShadowTotals::ballastTime))
                .with(
                        "Live replicas now",
                        mean(heard.stream()
                                .filter(replica -> replica.state() == ReplicaView.State.LIVE)
                                .map(ReplicaView::time)));
    }

    /** Those in trouble first. */
    List<ReplicaView> inOrder() {
        return fleet.replicas().stream()
                .sorted(Comparator.comparing((ReplicaView replica) -> replica.concern() == null)
                        .thenComparing(ReplicaView::name))
                .toList();
    }

    public boolean hasCanary() {
        return heard.stream().anyMatch(replica -> Boolean.FALSE.equals(replica.pinned()));
    }

    /** One that could go live alone. */
    public @Nullable String candidate() {
        return heard.stream()
                .filter(replica -> replica.pinned() == null)
                .map(ReplicaView::name)
                .sorted()
                .findFirst()
                .orElse(null);
    }

    private @Nullable StepTime inShadow(Function<ShadowTotals, @Nullable StepTime> time) {
        return mean(
                heard.stream().map(ReplicaView::shadow).filter(Objects::nonNull).map(time));
    }

    private static @Nullable StepTime mean(Stream<@Nullable StepTime> times) {
        List<StepTime> known = times.filter(Objects::nonNull).toList();
        return known.isEmpty()
                ? null
                : StepTime.of(
                        known.stream().mapToDouble(StepTime::compute).sum() / known.size(),
                        known.stream().mapToDouble(StepTime::exchange).sum() / known.size());
    }
}
