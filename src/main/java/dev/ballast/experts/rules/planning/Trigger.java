package dev.ballast.experts.rules.planning;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Tenure;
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
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The one place that decides, for any {@link Owner}, whether it is time to plan ({@link #reasonToWait}), whether a plan is
 * stale (its owner's {@link Owner#state} has changed), and whether it pays ({@link #objection}).
 *
 * <p>An instance is one trigger, in three steps, so that no lock is held while it plans: {@link #prepare} reads the job,
 * {@link #plan} works alone, and {@link #adopt} takes the result into the job if it {@link #isCurrent is current}.
 */
public final class Trigger {
    private final TriggerRequest request;
    private final Cause cause;
    private final Owner owner;
    private final RankSet target;
    private final LoadWindow window;

    /** There is no new load and no change of ranks, so there is nothing to plan from. */
    private final boolean idle;

    private final Supplier<Proposal> planning;

    private Trigger(ExpertJob job, TriggerRequest request, Cause askedBy, Owner owner, RankSet target) {
        this.request = request;
        this.cause = target.equals(owner.placement().rankSet()) ? askedBy : Cause.TOPOLOGY;
        this.owner = owner;
        this.target = target;
        this.window = Windows.open(job);
        this.idle = cause != Cause.TOPOLOGY && window.tokens() == 0 && !job.windowUnspent();
        if (idle) {
            Proposal unchanged = Proposal.between(
                    owner.serving(),
                    owner.placement(),
                    owner.placement(),
                    Windows.newest(job).sums());
            this.planning = () -> unchanged;
        } else {
            Supplier<Proposal> prepared = job.delivery().preparePlan(job, owner, target, request);
            this.planning = () -> Proposal.timed(prepared);
        }
    }

    /** Why no automatic plan is due, if none is. */
    public static Optional<String> reasonToWait(ExpertJob job, Owner owner) {
        if (job.paused()) {
            return Optional.of("the job is paused");
        }
        long ready = Windows.lastReady(job);
        if (ready <= owner.plannedWindow()) {
            return Optional.of(
                    ready < job.openWindow() && Windows.open(job).tokens() > 0
                            ? "the window has fewer tokens than minTokens, which is "
                                    + job.settings().minTokens()
                            : ready == 0
                                    ? "no load has been reported yet"
                                    : "no load has been reported since the last plan");
        }
        return Optional.ofNullable(owner.coolUntil())
                .filter(job.now()::isBefore)
                .map(end -> "the cool-down has not ended");
    }

    /** Why a plan is not worth carrying out, if it is not. Only an automatic one must gain enough and repay its stall. */
    public static Optional<String> objection(Owner owner, Cause cause, Figures figures) {
        ExpertSettings settings = owner.serving().settings();
        if (cause != Cause.TOPOLOGY && figures.changesNothing()) {
            return Optional.of(
                    String.format(Locale.ROOT, "no move pays, at a balance of %.3f", figures.balanceBefore()));
        }
        if (cause != Cause.AUTO) {
            return Optional.empty();
        }
        if (figures.gain() < settings.minGain()) {
            return Optional.of(String.format(
                    Locale.ROOT,
                    "%s would gain %.4f in %s, and minGain is %s",
                    figures.change(),
                    figures.gain(),
                    figures.timeBefore() == null ? "balance" : "the time of a step",
                    settings.minGain()));
        }
        Tenure tenure = owner.tenure();
        Double stall = tenure == null ? null : tenure.stallSeconds(figures);
        if (tenure == null || stall == null) {
            return Optional.empty();
        }
        double saving = tenure.savingSeconds(figures, settings.moeLayers().length);
        return saving >= stall
                ? Optional.empty()
                : Optional.of(String.format(
                        Locale.ROOT,
                        "%s would stall serving for %.3f s, and save %.3f s if they lasted as long as this placement has",
                        figures.change(),
                        stall,
                        saving));
    }

    /** Refuses now what {@link #adopt} would refuse. If the request names dead ranks, do not save this copy of the job. */
    public static Trigger prepare(ExpertJob job, TriggerRequest request, Cause askedBy) {
        Owner owner = job.delivery().owner(job, request.replica());
        RankSet target = request.target(job.settings(), owner.placement().rankSet());
        makeWay(job, request);
        return new Trigger(job, request, askedBy, owner, target);
    }

    public Proposal plan() {
        return planning.get();
    }

    public boolean isCurrent(ExpertJob job) {
        LoadWindow open = Windows.open(job);
        Owner now = job.delivery().owner(job, owner.replica());
        // Replicas close windows by themselves, so only the job's own plans spend one.
        boolean sameWindow = open.number() == window.number() && open.openedAt().equals(window.openedAt());
        return now.version() == owner.version()
                && now.state(target) == owner.state(target)
                && (sameWindow || owner.replica() != null);
    }

    /** Stores the proposal, and starts it unless it is a dry run or not worth its moves. Returns its id. */
    public long adopt(ExpertJob job, Proposal proposal) {
        makeWay(job, request);
        Rearrangement proposed = Lifecycle.propose(job, owner, cause, null, proposal, basis(job));
        if (!idle) {
            job.effects().planned(proposal.planningTime());
        }
        if (!request.isDryRun() && window.tokens() > 0 && owner.replica() == null) {
            Windows.close(job, window);
            if (Windows.open(job).reports() > 0) {
                job.delivery().reported(job, LoadWindow.empty(job), List.of());
            }
        }
        Optional<String> objection = idle
                ? Optional.of("no load has been reported in window " + window.number())
                : objection(owner, cause, proposal.figures());
        if (objection.isPresent()) {
            Lifecycle.finish(job, proposed, RearrangementState.SKIPPED, objection.get());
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
}
