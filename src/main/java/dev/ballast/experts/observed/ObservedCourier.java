package dev.ballast.experts.observed;

import dev.ballast.experts.changes.Courier;
import dev.ballast.experts.changes.Draft;
import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.changes.TriggerRequest;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.MindieSettings;
import dev.ballast.experts.model.Topology;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.springframework.stereotype.Component;

/** Takes what an operator triggers, applies or rolls back to ranks that acknowledge nothing. */
@Component
class ObservedCourier implements Courier {
    private final LayerStore store;
    private final Flights flights;
    private final History history;
    private final Windows windows;

    ObservedCourier(LayerStore store, Flights flights, History history, Windows windows) {
        this.store = store;
        this.flights = flights;
        this.history = history;
        this.windows = windows;
    }

    @Override
    public Delivery delivery() {
        return Delivery.OBSERVED;
    }

    @Override
    public Optional<Draft> foresee(ExpertJob job, Layout live, TriggerRequest request) {
        requireSameRanks(job, request.topology(job));
        MindieSettings mindie = job.settings().mindie();
        if (mindie == null) {
            return Optional.empty();
        }
        if (request.mode() != null || request.maxMoves() != null) {
            throw Refusal.invalid(
                    "the job plans in MindIE-SD's mode %s; leave out `mode` and `maxMoves`", mindie.mode());
        }
        long[][] latest = windows.latest(job);
        LayerDraft next = new LayerDraft(job, live);
        for (WatchedLayer layer : store.all(job)) {
            if (layer.tokens() == 0) {
                layer.count(null, latest[layer.number()]);
            }
            next.consider(layer, 0);
        }
        return Optional.of(next.draft(() -> latest));
    }

    @Override
    public void deliver(ExpertJob job, Rearrangement change) {
        Draft draft = history.draftOf(job, change);
        requireSameRanks(job, draft.to().topology());
        Shape shape = draft.to().shape();
        int[][] target = draft.to().placement();
        List<WatchedLayer> layers = store.all(job).stream()
                .filter(layer ->
                        !Rows.agree(shape.ranks(), draft.from().placement()[layer.number()], target[layer.number()]))
                .toList();
        for (WatchedLayer layer : layers) {
            Flight flight = layer.flight();
            if (flight != null) {
                throw Refusal.conflict(
                                "rearrangement %d is still changing layer %d; wait for it",
                                flight.rearrangement(), layer.number())
                        .with("rearrangement", flight.rearrangement());
            }
            List<Integer> lost = Rows.lost(target[layer.number()], shape.experts());
            if (!lost.isEmpty()) {
                throw Refusal.conflict(
                        "that placement lacks %s in layer %d; trigger a new plan instead",
                        Words.naming("expert", lost), layer.number());
            }
        }
        flights.offer(job, change, draft, layers);
    }

    @Override
    public List<Integer> missingRanks(Rearrangement change) {
        return flights.unconfirmedRanks(change);
    }

    @Override
    public Optional<Instant> deadline(ExpertJob job, Rearrangement change) {
        return flights.deadline(job, change);
    }

    @Override
    public void checkCancel(ExpertJob job, Rearrangement change) {
        if (job.settings().mindie() != null) {
            throw Refusal.conflict(
                    "MindIE-SD's workers cannot drop what they have staged; roll rearrangement %d back once it is DONE",
                    change.id());
        }
    }

    @Override
    public void cancelled(ExpertJob job, Rearrangement change) {
        flights.abandon(job, change);
    }

    private static void requireSameRanks(ExpertJob job, Topology target) {
        if (!target.equals(job.topology())) {
            throw Refusal.invalid(
                    "a job with delivery OBSERVED keeps its ranks; leave out `ranks`, `nodes` and `deadRanks`");
        }
    }
}
