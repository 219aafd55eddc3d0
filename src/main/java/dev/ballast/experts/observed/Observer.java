package dev.ballast.experts.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.loads.LayersReported;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.ExpertSettings;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.TriggerMode;
import java.time.Clock;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/**
 * Follows the reports, in the transaction that counts them: believes their lists, offers again what was dropped, and
 * plans each layer that all ranks have reported. Reports that change nothing write no history and sync nothing.
 */
@Component
class Observer {
    private final LayerStore store;
    private final Flights flights;
    private final ExpertJobs jobs;
    private final Windows windows;
    private final ObservedSettings settings;
    private final Notices notices;
    private final Clock clock;

    Observer(
            LayerStore store,
            Flights flights,
            ExpertJobs jobs,
            Windows windows,
            ObservedSettings settings,
            Notices notices,
            Clock clock) {
        this.store = store;
        this.flights = flights;
        this.jobs = jobs;
        this.windows = windows;
        this.settings = settings;
        this.notices = notices;
        this.clock = clock;
    }

    @EventListener
    void on(LayersReported reported) {
        ExpertJob job = reported.job();
        Instant now = clock.instant();
        SortedMap<Integer, WatchedLayer> layers = store.get(
                job, reported.rows().stream().map(LayersReported.Row::layer).collect(Collectors.toSet()));
        SortedMap<Integer, WatchedLayer> complete = new TreeMap<>();
        for (LayersReported.Row row : reported.rows()) {
            WatchedLayer layer = requireNonNull(layers.get(row.layer()));
            if (layer.take(row, now)) {
                complete.put(row.layer(), layer);
            }
        }

        SortedSet<Long> advanced = new TreeSet<>();
        List<WatchedLayer> confirmed =
                layers.values().stream().filter(WatchedLayer::isConfirmed).toList();
        for (WatchedLayer layer : confirmed) {
            advanced.add(requireNonNull(layer.flight()).rearrangement());
            layer.land(false, now);
        }
        List<WatchedLayer> free = complete.values().stream()
                .filter(layer -> layer.flight() == null)
                .toList();
        offerAgain(job, complete.values(), now);
        if (confirmed.isEmpty() && free.isEmpty()) {
            store.save(job, layers.values());
            return;
        }

        Layout live = believe(job, confirmed, free, advanced);
        LayerDraft next = plan(job, live, free, now);
        store.save(job, layers.values());
        advanced.forEach(id -> flights.settle(job, id, "all ranks report the new experts"));
        if (!next.changed().isEmpty()) {
            flights.launch(job, next.draft(() -> windows.latest(job)), next.changed());
            if (windows.current(job).missingRanks(job).isEmpty()) {
                windows.close(job);
            }
        }
    }

    /** Makes live what the ranks hold, whoever told them to. A layer that has lost an expert waits for its repair. */
    private Layout believe(
            ExpertJob job, List<WatchedLayer> confirmed, List<WatchedLayer> free, SortedSet<Long> causes) {
        Layout live = jobs.live(job);
        int[][] placement = live.placement().clone();
        confirmed.forEach(layer -> placement[layer.number()] = layer.held().clone());
        List<WatchedLayer> unforeseen = free.stream()
                .filter(layer -> !Arrays.equals(placement[layer.number()], layer.held())
                        && layer.lostExperts().isEmpty())
                .toList();
        unforeseen.forEach(layer -> placement[layer.number()] = layer.held().clone());
        if (Arrays.deepEquals(placement, live.placement())) {
            return live;
        }
        Layout observed = new Layout(live.topology(), placement);
        jobs.makeLive(job, observed, causes.isEmpty() ? job.liveChange() : causes.last());
        notices.believed(job, unforeseen);
        return observed;
    }

    private void offerAgain(ExpertJob job, Collection<WatchedLayer> layers, Instant now) {
        List<WatchedLayer> dropped = layers.stream()
                .filter(layer -> layer.seemsDropped(settings, now))
                .toList();
        if (!dropped.isEmpty()) {
            long serial = store.nextSerial(job);
            dropped.forEach(layer -> layer.offerAgain(serial, now));
            notices.offeredAgain(job, dropped.size());
        }
    }

    private LayerDraft plan(ExpertJob job, Layout live, List<WatchedLayer> free, Instant now) {
        ExpertSettings rules = job.settings();
        LayerDraft next = new LayerDraft(job, live);
        if (rules.trigger() != TriggerMode.AUTO || job.paused()) {
            return next;
        }
        for (WatchedLayer layer : free) {
            boolean due = layer.isCool(rules.coolDown(), now) && layer.tokens() >= Math.max(1, rules.minTokens());
            if (due || !layer.lostExperts().isEmpty()) {
                next.consider(layer, rules.minGain());
                layer.planned(now);
                notices.planned(job);
            }
        }
        return next;
    }
}
