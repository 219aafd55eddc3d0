package dev.ballast.experts.store;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.SeenSequences;
import dev.ballast.experts.rules.loads.Sender;
import dev.ballast.experts.rules.ranks.Holdings;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.rearrangement.Transition;
import dev.ballast.platform.store.Documents;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The tables that every expert job has, whatever its delivery. */
final class SharedMappings {
    static final RowMapping<Rearrangement> REARRANGEMENTS = new RowMapping<>(
            Rearrangement.class,
            "rearrangement",
            List.of("job", "id"),
            SharedMappings::rearrangement,
            SharedMappings::columns);

    /** In the order of writing: a row comes before those that refer to it. */
    static final List<RowMapping<?>> ALL = List.of(
            REARRANGEMENTS,
            new RowMapping<>(
                    RearrangementPlan.class,
                    "rearrangement_plan",
                    List.of("id"),
                    row -> new RearrangementPlan(
                            Matrices.unpack(row.bytes("loads")),
                            row.placement("from_"),
                            row.placement("to_"),
                            Documents.readList(row.text("curve"), CurvePoint.class)),
                    plan -> new Columns()
                            .set("loads", Matrices.pack(plan.loads()))
                            .placement("from_", plan.from())
                            .placement("to_", plan.to())
                            .document("curve", plan.curve())),
            new RowMapping<>(
                    Placement.class,
                    "expert_placement",
                    List.of("job", "version"),
                    row -> row.placement(""),
                    placement -> new Columns().placement("", placement)),
            new RowMapping<>(
                    LoadWindow.class,
                    "expert_window",
                    List.of("job", "number"),
                    SharedMappings::window,
                    SharedMappings::columns),
            new RowMapping<>(
                    Sender.Block.class,
                    "expert_senders",
                    List.of("job", "block"),
                    SharedMappings::senders,
                    SharedMappings::columns),
            new RowMapping<>(
                    RoutingSamples.Sample.class,
                    "expert_routing",
                    List.of("job", "number"),
                    SharedMappings::routing,
                    SharedMappings::columns),
            new RowMapping<>(
                    Sender.Reading.class,
                    "expert_counter",
                    List.of("job", "rank_index", "layer"),
                    row -> new Sender.Reading(row.integer("layer"), Matrices.unpack(row.bytes("reading"))),
                    reading -> new Columns().set("reading", Matrices.pack(reading.counts()))));

    private SharedMappings() {}

    static ExpertJob.Head head(StoredRow row) {
        int declaredWidth = row.settings().slots() / row.settings().ranks();
        return new ExpertJob.Head(
                row.settings(),
                row.optional("declared_placement", String.class),
                row.rankSet(
                        "",
                        requireNonNullElse(row.optional("slots", Integer.class), declaredWidth * row.integer("ranks"))),
                row.number("live_version"),
                row.optional("live_change", Long.class),
                row.optional("latest_change", Long.class),
                row.flag("in_flight"),
                row.flag("paused"),
                row.number("open_window"),
                row.flag("window_unspent"),
                Documents.read(row.text("holdings"), Holdings.class));
    }

    static Columns columns(ExpertJob.Head head) {
        return new Columns()
                .document("settings", head.settings())
                .set("declared_placement", head.declaredPlacement())
                .rankSet("", head.rankSet())
                .set("slots", head.rankSet().shape().slots())
                .set("live_version", head.liveVersion())
                .set("live_change", head.liveRearrangement())
                .set("latest_change", head.latestRearrangement())
                .set("in_flight", head.anyInFlight())
                .set("paused", head.paused())
                .set("open_window", head.openWindow())
                .set("window_unspent", head.windowUnspent())
                .document("holdings", head.holdings());
    }

    private static Rearrangement rearrangement(StoredRow row) {
        Long version = row.optional("to_version", Long.class);
        byte[] behind = requireNonNullElse(row.optional("behind", byte[].class), new byte[0]);
        return new Rearrangement(
                row.number("id"),
                new Rearrangement.Origin(
                        Cause.valueOf(row.text("cause")),
                        row.optional("rollback_of", Long.class),
                        row.number("window_number"),
                        row.number("from_version"),
                        Duration.of(row.number("planning_micros"), ChronoUnit.MICROS),
                        row.optional("replica", String.class)),
                Documents.read(row.text("figures"), Figures.class),
                Documents.readList(row.text("transitions"), Transition.class),
                new Rearrangement.Participants(
                        row.bits("participants"),
                        BitSet.valueOf(behind),
                        row.integer("attempt"),
                        row.integer("settled")),
                version == null ? null : new Rearrangement.Commit(version, row.optional("at_step", Long.class)),
                row.optional("undone_by", Long.class),
                row.flag("pinned"));
    }

    private static Columns columns(Rearrangement rearrangement) {
        Rearrangement.Origin origin = rearrangement.origin();
        Rearrangement.Participants participants = rearrangement.participants();
        return new Columns()
                .set("cause", origin.cause().name())
                .set("state", rearrangement.state().name())
                .set("rollback_of", origin.rollbackOf())
                .set("undone_by", rearrangement.undoneBy())
                .set("pinned", rearrangement.pinned())
                .set("replica", origin.replica())
                .set("window_number", origin.window())
                .set("from_version", origin.fromVersion())
                .set("to_version", rearrangement.commit() == null ? null : rearrangement.targetVersion())
                .set("at_step", rearrangement.atStep())
                .set("planning_micros", origin.planningTime().toNanos() / 1000)
                .document("figures", rearrangement.figures())
                .document("transitions", rearrangement.transitions())
                .set("participants", participants.ranks().toByteArray())
                .set("behind", participants.behind().toByteArray())
                .set("attempt", participants.attempt())
                .set("settled", participants.settled());
    }

    private static LoadWindow window(StoredRow row) {
        return new LoadWindow(
                row.number("number"),
                row.instant("opened_at"),
                row.number("reports"),
                row.number("tokens"),
                row.flag("overdue"),
                row.bits("coverage"),
                Matrices.unpack(row.bytes("sums")));
    }

    private static Columns columns(LoadWindow window) {
        return new Columns()
                .time("opened_at", window.openedAt())
                .set("reports", window.reports())
                .set("tokens", window.tokens())
                .set("overdue", window.overdue())
                .set("coverage", window.coverage().toByteArray())
                .set("sums", Matrices.pack(window.sums()));
    }

    private static RoutingSamples.Sample routing(StoredRow row) {
        byte[] packed = row.bytes("experts");
        short[] experts = new short[packed.length / Short.BYTES];
        ByteBuffer.wrap(packed).asShortBuffer().get(experts);
        return new RoutingSamples.Sample(
                new Routing(row.integer("layers"), row.integer("picks"), experts, row.integer("batch")),
                row.instant("sampled_at"));
    }

    private static Columns columns(RoutingSamples.Sample sample) {
        Routing routing = sample.routing();
        byte[] packed = new byte[routing.experts().length * Short.BYTES];
        ByteBuffer.wrap(packed).asShortBuffer().put(routing.experts());
        return new Columns()
                .time("sampled_at", sample.at())
                .set("layers", routing.layers())
                .set("picks", routing.picks())
                .set("batch", routing.batch())
                .set("experts", packed);
    }

    /** @param sequences a packed matrix */
    private record StoredSender(int rank, @Nullable String incarnation, List<String> superseded, byte[] sequences) {}

    private static Sender.Block senders(StoredRow row) {
        return new Sender.Block(Documents.readList(row.text("senders"), StoredSender.class).stream()
                .map(stored -> new Sender(
                        stored.rank(),
                        new Incarnations(stored.incarnation(), stored.superseded()),
                        SeenSequences.fromRows(Matrices.unpack(stored.sequences()))))
                .toList());
    }

    private static Columns columns(Sender.Block block) {
        return new Columns()
                .document(
                        "senders",
                        block.senders().stream()
                                .map(sender -> new StoredSender(
                                        sender.rank(),
                                        sender.incarnations().current(),
                                        sender.incarnations().superseded(),
                                        Matrices.pack(sender.sequences().toRows())))
                                .toList());
    }
}
