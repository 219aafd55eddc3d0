package dev.ballast.experts.changes;

import static dev.ballast.experts.changes.RearrangementState.CANCELLED;
import static dev.ballast.experts.changes.RearrangementState.DONE;
import static dev.ballast.experts.changes.RearrangementState.PROPOSED;
import static dev.ballast.experts.changes.RearrangementState.STAGING;
import static dev.ballast.experts.changes.RearrangementState.SWITCHING;

import dev.ballast.experts.loads.LoadWindow;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.Topology;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** The rules for starting, applying, cancelling and undoing a rearrangement. Call it under the job's lock. */
@Component
class Decisions {
    private final ExpertJobs jobs;
    private final Windows windows;
    private final Drafter drafter;
    private final History history;
    private final Lifecycle lifecycle;
    private final Couriers couriers;

    Decisions(
            ExpertJobs jobs,
            Windows windows,
            Drafter drafter,
            History history,
            Lifecycle lifecycle,
            Couriers couriers) {
        this.jobs = jobs;
        this.windows = windows;
        this.drafter = drafter;
        this.history = history;
        this.lifecycle = lifecycle;
        this.couriers = couriers;
    }

    /** A dry run takes the same path, and stops short of the hand-over. */
    Rearrangement trigger(ExpertJob job, TriggerRequest request, Cause askedBy) {
        Topology target = request.topology(job);
        boolean forced = !target.equals(job.topology());
        if (!request.isDryRun()) {
            makeWay(job, target);
        }
        Layout live = jobs.live(job);
        LoadWindow window = windows.current(job);
        if (!forced && window.tokens() == 0 && !job.windowUnspent()) {
            Rearrangement idle =
                    history.propose(job, askedBy, Draft.between(live, live, windows.latest(job)), "asked for");
            lifecycle.skip(job, idle, "no load has been reported in window " + window.number());
            return idle;
        }
        Draft draft =
                couriers.of(job).foresee(job, live, request).orElseGet(() -> drafter.draft(job, live, target, request));
        Rearrangement change = history.propose(job, forced ? Cause.TOPOLOGY : askedBy, draft, basis(job, window));
        if (!request.isDryRun()) {
            windows.close(job);
        }
        String objection = forced ? null : objection(job, draft.figures(), askedBy);
        if (objection != null) {
            lifecycle.skip(job, change, objection);
        } else if (!request.isDryRun()) {
            start(job, change);
        }
        return change;
    }

    Rearrangement apply(ExpertJob job, Rearrangement change) {
        if (change.state().isInFlight() || change.state() == DONE) {
            return change;
        }
        if (change.state() != PROPOSED) {
            throw Refusal.conflict(
                    "rearrangement %d is %s, so it cannot be applied; trigger a new one", change.id(), change.state());
        }
        if (change.fromVersion() != job.liveVersion()) {
            throw Refusal.conflict(
                    "rearrangement %d starts from placement version %d, but version %d is live; make a new proposal",
                    change.id(), change.fromVersion(), job.liveVersion());
        }
        makeWay(job, history.draftOf(job, change).to().topology());
        if (change.windowNumber() == job.openWindow()) {
            windows.close(job);
        }
        start(job, change);
        return change;
    }

    Rearrangement cancel(ExpertJob job, Rearrangement change) {
        if (change.state().isCommitted()) {
            throw Refusal.conflict(
                    "rearrangement %d is %s, and its placement is committed; roll it back instead",
                    change.id(), change.state());
        }
        boolean staging = change.state() == STAGING;
        if (staging) {
            couriers.of(job).checkCancel(job, change);
        }
        if (change.state() != CANCELLED) {
            lifecycle.finish(job, change, CANCELLED, "an operator cancelled it");
        }
        if (staging) {
            couriers.of(job).cancelled(job, change);
        }
        return change;
    }

    Rearrangement rollback(ExpertJob job, Rearrangement undone) {
        couriers.of(job).checkRollback(job);
        Optional<Rearrangement> retried = history.find(job.latestChange())
                .filter(latest -> Objects.equals(latest.rollbackOf(), undone.id()))
                .filter(latest -> latest.state().isInFlight() || latest.state() == DONE);
        if (retried.isPresent()) {
            return retried.get();
        }
        if (!undone.state().isCommitted()) {
            throw Refusal.conflict(
                    "rearrangement %d is %s and replaced no placement, so there is nothing to roll back",
                    undone.id(), undone.state());
        }
        Layout earlier = history.draftOf(job, undone).from();
        Topology now = job.topology();
        List<Integer> gone = earlier.topology()
                .aliveRanks()
                .filter(rank -> !now.isAlive(rank))
                .boxed()
                .toList();
        if (!gone.isEmpty()) {
            throw Refusal.conflict(
                    "the placement before rearrangement %d needs %s, now gone; trigger a plan with `ranks` or `deadRanks` instead",
                    undone.id(), Words.naming("rank", gone));
        }
        makeWay(job, now);
        Draft draft = Draft.between(jobs.live(job), earlier, windows.latest(job));
        Rearrangement change =
                history.propose(job, Cause.ROLLBACK, draft, "back to placement version " + undone.fromVersion());
        change.undoes(undone.id());
        start(job, change);
        return change;
    }

    private void start(ExpertJob job, Rearrangement change) {
        lifecycle.stage(job, change);
        couriers.of(job).deliver(job, change);
    }

    /** One change is in flight at a time. It gives way only to a plan around a rank that it would wait for in vain. */
    private void makeWay(ExpertJob job, Topology target) {
        if (job.settings().delivery().goesByLayer()) {
            // Its courier knows which layers are taken.
            return;
        }
        history.inFlight(job).ifPresent(flying -> {
            List<Integer> dead = target.deadRanks().stream()
                    .filter(flying.participants()::get)
                    .toList();
            if (dead.isEmpty()) {
                String cure = flying.state() == STAGING ? "wait for it or cancel it" : "wait for it";
                throw Refusal.conflict("rearrangement %d is %s; %s", flying.id(), flying.state(), cure)
                        .with("rearrangement", flying.id());
            }
            lifecycle.finish(
                    job,
                    flying,
                    flying.state() == SWITCHING ? DONE : CANCELLED,
                    "superseded by a plan around dead " + Words.naming("rank", dead));
        });
    }

    private static String basis(ExpertJob job, LoadWindow window) {
        if (window.tokens() == 0) {
            return "planned from the loads before window " + window.number();
        }
        List<Integer> missing = window.missingRanks(job);
        return "planned from window " + window.number()
                + (missing.isEmpty() ? "" : ", without " + Words.naming("rank", missing));
    }

    private static @Nullable String objection(ExpertJob job, Figures figures, Cause askedBy) {
        double gain = figures.balanceAfter() - figures.balanceBefore();
        if (figures.moves() == 0) {
            return String.format(Locale.ROOT, "no move pays, at a balance of %.3f", figures.balanceBefore());
        }
        if (askedBy == Cause.AUTO && gain < job.settings().minGain()) {
            return String.format(
                    Locale.ROOT,
                    "%s would gain %.4f in balance, and minGain is %s",
                    Words.count(figures.moves(), "move"),
                    gain,
                    job.settings().minGain());
        }
        return null;
    }
}
