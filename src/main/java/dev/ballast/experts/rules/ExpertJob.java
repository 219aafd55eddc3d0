package dev.ballast.experts.rules;

import dev.ballast.experts.rules.ranks.Holdings;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One transaction's copy of a job's expert balancing. The rules read and change it. Nothing reaches the database or
 * the ranks until the writer saves it, so a copy that is dropped has changed nothing.
 */
public final class ExpertJob {
    public static final String FEATURE = "experts";

    /** Placements kept, the live one included, for reports by slot that name an earlier version. */
    private static final int VERSIONS_KEPT = 16;

    /**
     * The job's own row. All else is in its tables.
     *
     * @param declaredPlacement a digest of the placement that the declaration gave, to tell a repeated PUT from a changed one
     * @param liveVersion 0 until the job is declared
     * @param liveRearrangement the one that made the live placement
     * @param latestRearrangement the last one that was started
     * @param windowUnspent whether the last closed window led to a rearrangement that failed or was cancelled
     */
    public record Head(
            ExpertSettings settings,
            @Nullable String declaredPlacement,
            RankSet rankSet,
            long liveVersion,
            @Nullable Long liveRearrangement,
            @Nullable Long latestRearrangement,
            boolean anyInFlight,
            boolean paused,
            long openWindow,
            boolean windowUnspent,
            Holdings holdings) {
        public static Head undeclared(ExpertSettings settings, @Nullable String declaredPlacement) {
            return new Head(
                    settings,
                    declaredPlacement,
                    settings.declaredRanks(),
                    0,
                    null,
                    null,
                    false,
                    false,
                    1,
                    false,
                    Holdings.ALL_CURRENT);
        }
    }

    private record TableKey(Class<?> type, long parent) {}

    private final String name;
    private final Instant now;
    private final Head stored;
    private final Storage storage;
    private final Function<DeliveryMode, Delivery> deliveries;
    private final Map<TableKey, Table<?>> tables = new LinkedHashMap<>();
    private final Map<TimerName, Optional<Instant>> storedTimers = new HashMap<>();
    private final Effects effects = new Effects();

    private ExpertSettings settings;
    private RankSet rankSet;
    private long liveVersion;
    private @Nullable Long liveRearrangement;
    private @Nullable Long latestRearrangement;
    private @Nullable SortedSet<Long> inFlight;
    private boolean paused;
    private long openWindow;
    private boolean windowUnspent;
    private Holdings holdings;

    public ExpertJob(
            String name, Instant now, Head stored, Storage storage, Function<DeliveryMode, Delivery> deliveries) {
        this.name = name;
        this.now = now;
        this.stored = stored;
        this.storage = storage;
        this.deliveries = deliveries;
        this.settings = stored.settings();
        this.rankSet = stored.rankSet();
        this.liveVersion = stored.liveVersion();
        this.liveRearrangement = stored.liveRearrangement();
        this.latestRearrangement = stored.latestRearrangement();
        this.paused = stored.paused();
        this.openWindow = stored.openWindow();
        this.windowUnspent = stored.windowUnspent();
        this.holdings = stored.holdings();
    }

    public static Scope scope(String job) {
        return new Scope(job, FEATURE);
    }

    public Scope scope() {
        return scope(name);
    }

    public String name() {
        return name;
    }

    public Instant now() {
        return now;
    }

    public ExpertSettings settings() {
        return settings;
    }

    void configure(ExpertSettings changed) {
        settings = changed;
    }

    public Delivery delivery() {
        return delivery(settings.delivery());
    }

    Delivery delivery(DeliveryMode mode) {
        return deliveries.apply(mode);
    }

    public boolean paused() {
        return paused;
    }

    void pause(boolean on) {
        paused = on;
    }

    /** The ranks of the live placement. */
    public RankSet rankSet() {
        return rankSet;
    }

    public long liveVersion() {
        return liveVersion;
    }

    public Placement live() {
        return placement(liveVersion);
    }

    public Placement placement(long version) {
        return table(Placement.class)
                .find(version)
                .orElseThrow(() -> Refusal.invalid(
                        "placement version %d is not known; versions %d to %d are",
                        version, Math.max(1, liveVersion - VERSIONS_KEPT + 1), liveVersion));
    }

    /** Makes a placement the live one, as the next version. {@code cause} is the rearrangement that brought it about. */
    public void makeLive(Placement placement, @Nullable Rearrangement cause) {
        rankSet = placement.rankSet();
        if (cause != null) {
            liveRearrangement = cause.id();
        }
        holdings = Holdings.ALL_CURRENT;
        table(Placement.class).put(++liveVersion, placement);
        table(Placement.class).remove(liveVersion - VERSIONS_KEPT);
        effects.wakeAll();
    }

    /** Whether the next plan may move everything: nothing was planned or declared that is worth keeping. */
    public boolean startsAfresh() {
        return liveRearrangement == null && stored.declaredPlacement() == null && settings.maxMoves() == null;
    }

    public Holdings holdings() {
        return holdings;
    }

    public void hold(Holdings changed) {
        holdings = changed;
    }

    public long openWindow() {
        return openWindow;
    }

    public void nextWindow() {
        openWindow++;
        windowUnspent = false;
    }

    public boolean windowUnspent() {
        return windowUnspent;
    }

    public void leaveWindowUnspent(boolean unspent) {
        windowUnspent = unspent;
    }

    public Rearrangement rearrangement(long id) {
        return table(Rearrangement.class)
                .find(id)
                .orElseThrow(() -> Refusal.notFound(
                        "job '%s' has no rearrangement %d; it keeps its last %d", name, id, settings.history()));
    }

    public RearrangementPlan planOf(Rearrangement rearrangement) {
        return table(RearrangementPlan.class).find(rearrangement.id()).orElseThrow(scope()::undeclared);
    }

    /** The one that made the live placement. */
    public Optional<Rearrangement> liveRearrangement() {
        return Optional.ofNullable(liveRearrangement).flatMap(table(Rearrangement.class)::find);
    }

    /** The last one that was started. */
    public Optional<Rearrangement> latestRearrangement() {
        return Optional.ofNullable(latestRearrangement).flatMap(table(Rearrangement.class)::find);
    }

    /** The newest one that is staging or switching. Most deliveries allow only one. */
    public Optional<Rearrangement> inFlight() {
        return idsInFlight().isEmpty()
                ? Optional.empty()
                : Optional.of(rearrangement(idsInFlight().last()));
    }

    /** Stores a new or changed rearrangement, and returns it. */
    public Rearrangement save(Rearrangement rearrangement) {
        table(Rearrangement.class).put(rearrangement.id(), rearrangement);
        if (!rearrangement.state().isInFlight()) {
            idsInFlight().remove(rearrangement.id());
        } else if (idsInFlight().add(rearrangement.id())) {
            latestRearrangement = rearrangement.id();
        }
        return rearrangement;
    }

    public long newRearrangementId() {
        // Read first, as the storage may hold a blank row under the new id.
        idsInFlight();
        return storage.newRearrangementId();
    }

    public Optional<Instant> dueAt(TimerName timer) {
        Optional<Duration> changed = effects.timers().get(timer);
        return changed == null ? storedTimers.computeIfAbsent(timer, storage::dueAt) : changed.map(now::plus);
    }

    public <V> Table<V> table(Class<V> type) {
        return table(type, 0);
    }

    /** The rows that belong to another row, such as the acknowledgements of one rearrangement. */
    @SuppressWarnings("unchecked")
    public <V> Table<V> table(Class<V> type, long parent) {
        return (Table<V>) tables.computeIfAbsent(new TableKey(type, parent), key -> new Table<>(type, parent, storage));
    }

    public Collection<Table<?>> tables() {
        return tables.values();
    }

    public Effects effects() {
        return effects;
    }

    public Head storedHead() {
        return stored;
    }

    public Head head() {
        boolean anyInFlight = inFlight == null ? stored.anyInFlight() : !inFlight.isEmpty();
        return new Head(
                settings,
                stored.declaredPlacement(),
                rankSet,
                liveVersion,
                liveRearrangement,
                latestRearrangement,
                anyInFlight,
                paused,
                openWindow,
                windowUnspent,
                holdings);
    }

    private SortedSet<Long> idsInFlight() {
        if (inFlight == null) {
            inFlight = new TreeSet<>(stored.anyInFlight() ? storage.inFlight() : List.of());
        }
        return inFlight;
    }
}
