package dev.ballast.experts.rules.planning;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Figures;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One trigger, in three steps, so that no lock is held while it plans: {@link #prepare} reads the job, {@link #plan}
 * works alone, and {@link #adopt} takes the result into the job if what it started from {@link #isCurrent is current}.
 */
public final class Trigger {
    private final TriggerRequest request;
    private final Cause cause;
    private final ExpertSettings settings;
    private final long liveVersion;
    private final LoadWindow window;

    /** There is no new load and no change of ranks, so there is nothing to plan from. */
    private final boolean idle;

    private final Supplier<Proposal> planning;

    private Trigger(ExpertJob job, TriggerRequest request, Cause askedBy, RankSet target) {
        this.request = request;
        this.cause = target.equals(job.rankSet()) ? askedBy : Cause.TOPOLOGY;
        this.settings = job.settings();
        this.liveVersion = job.liveVersion();
        this.window = Windows.open(job);
        this.idle = cause != Cause.TOPOLOGY && window.tokens() == 0 && !job.windowUnspent();
        if (idle) {
            Proposal unchanged = Proposal.between(
                    settings, job.live(), job.live(), Windows.newest(job).sums());
            this.planning = () -> unchanged;
        } else {
            Supplier<Proposal> prepared = job.delivery().preparePlan(job, target, request);
            this.planning = () -> Proposal.timed(prepared);
        }
    }

    /** Refuses now what {@link #adopt} would refuse. If the request names dead ranks, do not save this copy of the job. */
    public static Trigger prepare(ExpertJob job, TriggerRequest request, Cause askedBy) {
        RankSet target = request.target(job);
        makeWay(job, request);
        return new Trigger(job, request, askedBy, target);
    }

    public Proposal plan() {
        return planning.get();
    }

    public boolean isCurrent(ExpertJob job) {
        LoadWindow open = Windows.open(job);
        return job.liveVersion() == liveVersion
                && job.settings().equals(settings)
                && open.number() == window.number()
                && open.openedAt().equals(window.openedAt());
    }

    /** Stores the proposal, and starts it unless it is a dry run or not worth its moves. Returns its id. */
    public long adopt(ExpertJob job, Proposal proposal) {
        makeWay(job, request);
        Rearrangement proposed = Lifecycle.propose(job, cause, proposal, basis(job));
        if (!idle) {
            job.effects().planned(proposal.planningTime());
        }
        if (!request.isDryRun() && window.tokens() > 0) {
            Windows.close(job, window);
            if (Windows.open(job).reports() > 0) {
                job.delivery().reported(job, LoadWindow.empty(job), List.of());
            }
        }
        String objection = objection(proposal.figures());
        if (objection != null) {
            Lifecycle.finish(job, proposed, RearrangementState.SKIPPED, objection);
        } else if (!request.isDryRun()) {
            job.delivery().start(job, proposed);
        }
        return proposed.id();
    }

    /** Only ranks that the request itself names dead count: the job's dead ranks may be on their way back. */
    private static void makeWay(ExpertJob job, TriggerRequest request) {
        if (!request.isDryRun()) {
            job.delivery().makeWay(job, requireNonNullElse(request.deadRanks(), List.of()));
        }
    }

    private String basis(ExpertJob job) {
        if (window.tokens() == 0) {
            return idle ? "asked for" : "planned from the loads before window " + window.number();
        }
        List<Integer> missing = window.missingRanks(job);
        return "planned from window " + window.number()
                + (missing.isEmpty() ? "" : ", without " + Words.naming("rank", missing));
    }

    private @Nullable String objection(Figures figures) {
        if (idle) {
            return "no load has been reported in window " + window.number();
        }
        if (cause != Cause.TOPOLOGY && figures.moves() == 0) {
            return String.format(Locale.ROOT, "no move pays, at a balance of %.3f", figures.balanceBefore());
        }
        double gain = figures.balanceAfter() - figures.balanceBefore();
        if (cause == Cause.AUTO && gain < settings.minGain()) {
            return String.format(
                    Locale.ROOT,
                    "%s would gain %.4f in balance, and minGain is %s",
                    Words.count(figures.moves(), "move"),
                    gain,
                    settings.minGain());
        }
        return null;
    }
}
