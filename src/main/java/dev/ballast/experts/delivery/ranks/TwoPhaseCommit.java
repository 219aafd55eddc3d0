package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.delivery.WholeModelDelivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnation;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.Sender;
import dev.ballast.experts.rules.ranks.Holdings;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Nobody switches until all have staged; then all switch, at the latest step that any of them offered. */
public final class TwoPhaseCommit extends WholeModelDelivery {
    private final RankInstructions instructions = new RankInstructions();

    @Override
    public DeliveryMode mode() {
        return DeliveryMode.RANKS;
    }

    @Override
    public void start(ExpertJob job, Rearrangement proposed) {
        Lifecycle.stage(job, beginAttempt(job, proposed, 1, 0));
        setDeadline(job, job.settings().stageDeadline());
    }

    @Override
    public Instruction instruction(ExpertJob job, int rank, @Nullable Long heldVersion) {
        return instructions.next(job, rank, heldVersion);
    }

    @Override
    public Instruction arrive(ExpertJob job, int rank, Incarnation incarnation, @Nullable Long heldVersion) {
        boolean named = incarnation == Incarnation.FIRST || incarnation == Incarnation.NEW;
        if (named || (incarnation != Incarnation.SAME && heldVersion == null)) {
            restart(job, rank, job.holdings().withLoading(rank));
        }
        confirm(job, rank, heldVersion);
        return RankInstructions.wholePlacement(job, rank);
    }

    @Override
    public void reported(ExpertJob job, LoadWindow before, List<CountedReport> reports) {
        for (CountedReport counted : reports) {
            Integer rank = counted.report().rank();
            if (rank == null) {
                continue;
            }
            Incarnation incarnation = counted.incarnation();
            if (incarnation == Incarnation.NEW || (incarnation == Incarnation.FIRST && hasStaged(job, rank))) {
                restart(job, rank, job.holdings().withRestarted(rank));
            } else if (incarnation != Incarnation.LEFT_OUT
                    && job.holdings().loading().contains(rank)) {
                // A process that counts tokens has loaded what it was sent.
                job.hold(job.holdings().withCurrent(rank));
            }
            confirm(job, rank, counted.report().placementVersion());
        }
        super.reported(job, before, reports);
    }

    @Override
    public List<String> concerns(ExpertJob job) {
        Holdings holdings = job.holdings();
        boolean stillSwitching = job.inFlight()
                .filter(inFlight -> inFlight.state() == RearrangementState.SWITCHING)
                .isPresent();
        return Stream.of(
                        concern(job, stillSwitching ? Set.of() : holdings.switching(), "did not confirm the switch to"),
                        concern(job, holdings.failed(), "failed to switch to"),
                        concern(job, holdings.loading(), "started, and did not yet confirm loading"),
                        concern(job, holdings.restarted(), "restarted, and may not hold"))
                .flatMap(Optional::stream)
                .toList();
    }

    @Override
    protected List<Integer> missingRanks(ExpertJob job, Rearrangement inFlight) {
        if (inFlight.state() == RearrangementState.SWITCHING) {
            return job.holdings().switching().stream().sorted().toList();
        }
        BitSet missing = (BitSet) inFlight.participants().ranks().clone();
        RankAck.of(job, inFlight).all().forEach(ack -> missing.clear(ack.rank()));
        return missing.stream().boxed().toList();
    }

    @Override
    protected void deadlinePassed(ExpertJob job, Rearrangement inFlight) {
        String silent = Words.naming("rank", missingRanks(job, inFlight));
        if (inFlight.state() == RearrangementState.STAGING) {
            finish(
                    job,
                    inFlight,
                    RearrangementState.FAILED,
                    silent + " did not stage within "
                            + Durations.format(job.settings().stageDeadline()));
        } else {
            finish(
                    job,
                    inFlight,
                    RearrangementState.DONE,
                    silent + " did not confirm the switch within "
                            + Durations.format(job.settings().switchDeadline()));
        }
    }

    /** A retry changes nothing, and an answer that comes after the verdict is told the verdict. It refuses before it changes anything. */
    static AckReceipt acknowledge(ExpertJob job, long id, Acknowledgement ack) {
        check(job, job.rearrangement(id), ack);
        if (ack.incarnation() != null && Sender.identify(job, ack.rank(), ack.incarnation()) == Incarnation.NEW) {
            restart(job, ack.rank(), job.holdings().withRestarted(ack.rank()));
        }
        Rearrangement rearrangement = job.rearrangement(id);
        boolean thisAttempt = ack.attempt() == null
                || ack.attempt() == rearrangement.participants().attempt();
        if (ack.phase() == Phase.ABORTED) {
            store(job, rearrangement, ack);
        } else if (ack.phase() == Phase.SWITCHED) {
            settle(job, rearrangement, ack.rank(), Phase.SWITCHED);
        } else if (ack.phase() == Phase.STEPPING) {
            stepping(job, rearrangement, ack.rank());
        } else if (thisAttempt && ack.phase() == Phase.STAGED) {
            staged(job, rearrangement, ack);
        } else if (thisAttempt) {
            failed(job, rearrangement, ack);
        }
        Rearrangement after = job.rearrangement(id);
        return new AckReceipt(
                id,
                after.state(),
                after.atStep(),
                job.settings().switchDeadline().toMillis() / 1000.0);
    }

    private static void check(ExpertJob job, Rearrangement rearrangement, Acknowledgement ack) {
        long id = rearrangement.id();
        RearrangementState state = rearrangement.state();
        if (!(job.delivery() instanceof TwoPhaseCommit)) {
            throw Refusal.conflict(
                    "the job's delivery is %s, which takes no acknowledgements",
                    job.settings().delivery());
        }
        if (state == RearrangementState.PROPOSED || state == RearrangementState.SKIPPED) {
            throw Refusal.conflict(
                    "rearrangement %d is %s, and was never handed to the ranks; %s",
                    id, state, state == RearrangementState.PROPOSED ? "apply it first" : "trigger a new one");
        }
        if (!rearrangement.participants().contains(ack.rank())) {
            throw Refusal.invalid(
                    "rank %d has no part in rearrangement %d, whose last rank is %d",
                    ack.rank(), id, rearrangement.participants().ranks().length() - 1);
        }
        if (ack.phase() == Phase.RESTARTED) {
            throw Refusal.invalid("phase is RESTARTED, which only Ballast sets; send a new incarnation instead");
        }
        if (ack.phase() == Phase.SWITCHED && !state.isCommitted()) {
            throw Refusal.conflict("rearrangement %d is %s, so no rank may switch to it", id, state);
        }
        if (ack.phase() == Phase.ABORTED && (state.isCommitted() || state.isInFlight())) {
            throw Refusal.conflict(
                    "rearrangement %d is %s, so it is not being aborted; send FAILED to give up", id, state);
        }
    }

    private static void staged(ExpertJob job, Rearrangement staging, Acknowledgement ack) {
        if (staging.state() != RearrangementState.STAGING || RankAck.phaseOf(job, staging, ack.rank()) != null) {
            return;
        }
        store(job, staging, ack);
        Rearrangement.Participants participants =
                staging.participants().withSettled(staging.participants().settled() + 1);
        Rearrangement counted = job.save(staging.with(participants));
        if (participants.allSettled()) {
            Long step = RankAck.of(job, staging).all().stream()
                    .map(RankAck::step)
                    .filter(Objects::nonNull)
                    .max(Long::compare)
                    .orElse(null);
            Lifecycle.commit(
                    job, counted, step, "all ranks have staged" + (step == null ? "" : ", and switch at step " + step));
            job.hold(Holdings.allSwitching(participants.ranks()));
            setDeadline(job, job.settings().switchDeadline());
        }
    }

    private static void stepping(ExpertJob job, Rearrangement rearrangement, int rank) {
        if (rearrangement.state() == RearrangementState.SWITCHING
                && job.holdings().switching().contains(rank)) {
            setDeadline(job, job.settings().switchDeadline());
        }
    }

    private static void failed(ExpertJob job, Rearrangement rearrangement, Acknowledgement ack) {
        String cause = ack.reason() == null ? "" : ": " + ack.reason();
        if (rearrangement.state() == RearrangementState.STAGING) {
            store(job, rearrangement, ack);
            finish(job, rearrangement, RearrangementState.FAILED, "rank " + ack.rank() + " failed to stage" + cause);
        } else if (rearrangement.state().isCommitted()
                && RankAck.phaseOf(job, rearrangement, ack.rank()) == Phase.STAGED) {
            job.effects()
                    .event(
                            "RANK_FAILED",
                            "Rank %d failed to switch in rearrangement %d%s"
                                    .formatted(ack.rank(), rearrangement.id(), cause));
            settle(job, rearrangement, ack.rank(), Phase.FAILED);
        }
    }

    /** Notes what became of a rank after the commit, and ends the rearrangement once no rank is left switching. */
    private static void settle(ExpertJob job, Rearrangement committed, int rank, Phase outcome) {
        Table<RankAck> acks = RankAck.of(job, committed);
        RankAck own = acks.find(rank)
                .filter(ack -> ack.phase() == Phase.STAGED || ack.phase() == Phase.FAILED)
                .orElse(null);
        if (own == null) {
            return;
        }
        acks.put(rank, new RankAck(rank, outcome, own.step(), own.attempt(), job.now()));
        if (committed.targetVersion() == job.liveVersion() && outcome != Phase.RESTARTED) {
            job.hold(
                    outcome == Phase.SWITCHED
                            ? job.holdings().withCurrent(rank)
                            : job.holdings().withFailed(rank));
            job.effects().wake(rank);
        }
        if (committed.state() == RearrangementState.SWITCHING
                && job.holdings().switching().isEmpty()) {
            List<Integer> others = acks.all().stream()
                    .filter(ack -> ack.phase() != Phase.SWITCHED)
                    .map(RankAck::rank)
                    .toList();
            finish(
                    job,
                    committed,
                    RearrangementState.DONE,
                    others.isEmpty()
                            ? "all ranks have switched"
                            : "all have switched but " + Words.naming("rank", others) + ", which failed or restarted");
        }
    }

    /** What the rank held and had staged died with its process, and the others may have been copying from it. */
    private static void restart(ExpertJob job, int rank, Holdings holdings) {
        job.hold(holdings);
        job.effects().wake(rank);
        job.liveRearrangement().ifPresent(live -> settle(job, live, rank, Phase.RESTARTED));
        staging(job).filter(staging -> staging.participants().contains(rank)).ifPresent(staging -> {
            Table<RankAck> acks = RankAck.of(job, staging);
            // A rank that names no attempt cannot be told to stage again. It fetches for itself, so it need not be.
            acks.all().stream()
                    .filter(ack -> ack.rank() == rank || ack.attempt() != null)
                    .forEach(ack -> acks.remove(ack.rank()));
            job.save(beginAttempt(
                    job,
                    staging,
                    staging.participants().attempt() + 1,
                    acks.all().size()));
            job.effects().wakeAll();
        });
    }

    /** Believes a rank that says that it holds the live placement. One that is switching must acknowledge instead. */
    private static void confirm(ExpertJob job, int rank, @Nullable Long heldVersion) {
        if (heldVersion != null
                && heldVersion == job.liveVersion()
                && !job.holdings().switching().contains(rank)) {
            job.hold(job.holdings().withCurrent(rank));
        }
    }

    /** Fixes who is behind for the whole attempt, so that every rank's fetches and sends match, and counts the moves to suit. */
    private static Rearrangement beginAttempt(ExpertJob job, Rearrangement rearrangement, int attempt, int staged) {
        Rearrangement.Participants before = rearrangement.participants();
        BitSet behind = RankInstructions.behindNow(job, rearrangement);
        Rearrangement next =
                rearrangement.with(new Rearrangement.Participants(before.ranks(), behind, attempt, staged));
        return behind.equals(before.behind())
                ? next
                : next.with(next.figures()
                        .with(RankInstructions.assignments(job, next, behind).transfers()));
    }

    private static boolean hasStaged(ExpertJob job, int rank) {
        return job.holdings().switching().contains(rank)
                || staging(job)
                        .filter(staging -> RankAck.phaseOf(job, staging, rank) != null)
                        .isPresent();
    }

    private static Optional<Rearrangement> staging(ExpertJob job) {
        return job.inFlight().filter(inFlight -> inFlight.state() == RearrangementState.STAGING);
    }

    private static void store(ExpertJob job, Rearrangement rearrangement, Acknowledgement ack) {
        RankAck.of(job, rearrangement)
                .put(ack.rank(), new RankAck(ack.rank(), ack.phase(), ack.step(), ack.attempt(), job.now()));
    }

    private static Optional<String> concern(ExpertJob job, Set<Integer> ranks, String trouble) {
        List<Integer> living =
                ranks.stream().filter(job.rankSet()::isAlive).sorted().toList();
        return living.isEmpty()
                ? Optional.empty()
                : Optional.of("%s %s placement version %d"
                        .formatted(Words.naming("rank", living), trouble, job.liveVersion()));
    }
}
