package dev.ballast.experts.ranks;

import static dev.ballast.experts.changes.RearrangementState.DONE;
import static dev.ballast.experts.changes.RearrangementState.FAILED;
import static dev.ballast.experts.changes.RearrangementState.STAGING;
import static dev.ballast.experts.changes.RearrangementState.SWITCHING;

import dev.ballast.experts.changes.Courier;
import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Lifecycle;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.loads.RankRestarted;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.job.Events;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.waiting.Wakeups;
import java.time.Clock;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/** Nobody switches until all have staged; then all switch, at the latest step that any of them offered. */
@Component
class TwoPhaseCommit implements Courier {
    private final AckRepository acks;
    private final History history;
    private final Lifecycle lifecycle;
    private final Events events;
    private final Wakeups wakeups;
    private final Clock clock;

    TwoPhaseCommit(
            AckRepository acks, History history, Lifecycle lifecycle, Events events, Wakeups wakeups, Clock clock) {
        this.acks = acks;
        this.history = history;
        this.lifecycle = lifecycle;
        this.events = events;
        this.wakeups = wakeups;
        this.clock = clock;
    }

    @Override
    public Delivery delivery() {
        return Delivery.RANKS;
    }

    @Override
    public void deliver(ExpertJob job, Rearrangement change) {
        lifecycle.setDeadline(job, job.settings().stageDeadline());
    }

    @Override
    public List<Integer> missingRanks(Rearrangement change) {
        List<Integer> staged = acks.stagedRanks(change.id());
        if (change.state() != STAGING) {
            return staged;
        }
        BitSet missing = change.participants();
        staged.forEach(missing::clear);
        return missing.stream().boxed().toList();
    }

    @Override
    public void deadlinePassed(ExpertJob job, Rearrangement change) {
        String silent = Words.naming("rank", missingRanks(change));
        if (change.state() == STAGING) {
            lifecycle.finish(
                    job,
                    change,
                    FAILED,
                    silent + " did not stage within "
                            + Durations.format(job.settings().stageDeadline()));
        } else {
            lifecycle.finish(
                    job,
                    change,
                    DONE,
                    silent + " did not confirm the switch within "
                            + Durations.format(job.settings().switchDeadline()));
        }
    }

    /** A retry changes nothing, and an answer that comes after the verdict is told the verdict. */
    void acknowledge(ExpertJob job, Rearrangement change, Acknowledgement ack) {
        Optional<RankAck> earlier = acks.of(change, ack.rank());
        switch (ack.phase()) {
            case STAGED -> staged(job, change, ack, earlier.isPresent());
            case SWITCHED -> {
                require(change.state().isCommitted(), change, "no rank may switch to it");
                earlier.ifPresent(own -> settle(job, change, own, Phase.SWITCHED));
                wakeups.wake(Instructions.topic(job.scope(), ack.rank()));
            }
            case FAILED -> failed(job, change, ack, earlier);
            case ABORTED -> {
                require(
                        !change.state().isCommitted() && change.state() != STAGING,
                        change,
                        "it is not being aborted; send FAILED to give up");
                store(change, ack);
            }
            case RESTARTED ->
                throw Refusal.invalid("phase is RESTARTED, which only Ballast sets; send a new incarnation instead");
        }
    }

    private void staged(ExpertJob job, Rearrangement change, Acknowledgement ack, boolean repeated) {
        if (change.state() != STAGING || repeated) {
            return;
        }
        store(change, ack);
        if (change.settleOne()) {
            Long step = acks.latestStep(change.id());
            lifecycle.commit(
                    job, change, step, "all ranks have staged" + (step == null ? "" : ", and switch at step " + step));
            lifecycle.setDeadline(job, job.settings().switchDeadline());
        }
    }

    private void failed(ExpertJob job, Rearrangement change, Acknowledgement ack, Optional<RankAck> earlier) {
        String cause = ack.reason() == null ? "" : ": " + ack.reason();
        if (change.state() == STAGING) {
            store(change, ack);
            lifecycle.finish(job, change, FAILED, "rank " + ack.rank() + " failed to stage" + cause);
        } else if (change.state().isCommitted()) {
            earlier.filter(own -> own.phase() == Phase.STAGED).ifPresent(own -> {
                events.record(
                        job.scope(),
                        "RANK_FAILED",
                        "Rank %d failed to switch in rearrangement %d%s".formatted(ack.rank(), change.id(), cause));
                settle(job, change, own, Phase.FAILED);
            });
        }
    }

    /** What a rank staged died with its process. */
    @EventListener
    void on(RankRestarted restarted) {
        ExpertJob job = restarted.job();
        history.inFlight(job)
                .filter(change -> change.state() == STAGING)
                .ifPresent(change -> acks.of(change, restarted.rank()).ifPresent(own -> {
                    acks.delete(own);
                    acks.flush();
                    change.unsettleOne();
                }));
        history.find(job.liveChange())
                .ifPresent(change ->
                        acks.of(change, restarted.rank()).ifPresent(own -> settle(job, change, own, Phase.RESTARTED)));
        wakeups.wake(Instructions.topic(job.scope(), restarted.rank()));
    }

    private void settle(ExpertJob job, Rearrangement change, RankAck own, Phase outcome) {
        boolean awaited = own.phase() == Phase.STAGED;
        if (awaited || own.phase() == Phase.FAILED) {
            own.advance(outcome, clock.instant());
        }
        if (awaited && change.state() == SWITCHING && change.settleOne()) {
            List<Integer> others = acks.allOf(change.id()).stream()
                    .filter(ack -> ack.phase() != Phase.SWITCHED)
                    .map(RankAck::rank)
                    .sorted()
                    .toList();
            lifecycle.finish(
                    job,
                    change,
                    DONE,
                    others.isEmpty()
                            ? "all ranks have switched"
                            : "all have switched but " + Words.naming("rank", others) + ", which failed or restarted");
        }
    }

    private void store(Rearrangement change, Acknowledgement ack) {
        acks.save(new RankAck(new RankAck.Key(change.id(), ack.rank()), ack.phase(), ack.step(), clock.instant()));
    }

    private static void require(boolean held, Rearrangement change, String otherwise) {
        if (!held) {
            throw Refusal.conflict("rearrangement %d is %s, so %s", change.id(), change.state(), otherwise);
        }
    }
}
