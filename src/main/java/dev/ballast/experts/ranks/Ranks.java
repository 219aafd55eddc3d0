package dev.ballast.experts.ranks;

import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.changes.RearrangementState;
import dev.ballast.experts.loads.Senders;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.Transactions;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What ranks call. */
@Service
public class Ranks {
    private final Transactions transactions;
    private final ExpertJobs jobs;
    private final History history;
    private final Senders senders;
    private final Instructions instructions;
    private final TwoPhaseCommit protocol;
    private final AckRepository acks;

    Ranks(
            Transactions transactions,
            ExpertJobs jobs,
            History history,
            Senders senders,
            Instructions instructions,
            TwoPhaseCommit protocol,
            AckRepository acks) {
        this.transactions = transactions;
        this.jobs = jobs;
        this.history = history;
        this.senders = senders;
        this.instructions = instructions;
        this.protocol = protocol;
        this.acks = acks;
    }

    Instruction instruction(Scope scope, int rank, @Nullable Long heldVersion) {
        return transactions.read(() -> instructions.next(jobWith(scope, rank), rank, heldVersion));
    }

    Instruction arrive(Scope scope, int rank, @Nullable String incarnation) {
        return transactions.change(scope, () -> {
            ExpertJob job = jobWith(scope, rank);
            senders.identify(job, rank, incarnation);
            return instructions.restore(job, rank);
        });
    }

    AckReceipt acknowledge(Scope scope, long id, Acknowledgement ack) {
        return transactions.change(scope, () -> {
            ExpertJob job = jobs.get(scope);
            Rearrangement change = history.get(job, id);
            if (job.settings().delivery() != Delivery.RANKS) {
                throw Refusal.conflict(
                        "the job's delivery is %s, which takes no acknowledgements",
                        job.settings().delivery());
            }
            if (change.state() == RearrangementState.PROPOSED || change.state() == RearrangementState.SKIPPED) {
                throw Refusal.conflict("rearrangement %d is %s, and was never handed to the ranks", id, change.state());
            }
            if (ack.rank() < 0 || !change.participants().get(ack.rank())) {
                throw Refusal.invalid(
                        "rank %d has no part in rearrangement %d, whose last rank is %d",
                        ack.rank(), id, change.participants().length() - 1);
            }
            senders.identify(job, ack.rank(), ack.incarnation());
            protocol.acknowledge(job, change, ack);
            return new AckReceipt(id, change.state(), change.atStep());
        });
    }

    /** Each rank's part in a rearrangement. */
    public List<RankProgress> progress(String name, long id) {
        return jobs.read(name, job -> {
            Rearrangement change = history.get(job, id);
            Map<Integer, RankProgress> heard =
                    acks.allOf(id).stream().collect(Collectors.toMap(RankAck::rank, RankAck::view));
            return change.participants().stream()
                    .mapToObj(rank -> heard.getOrDefault(rank, new RankProgress(rank, null, null, null)))
                    .toList();
        });
    }

    /** Ranks that a resize adds or removes are known too. */
    private ExpertJob jobWith(Scope scope, int rank) {
        ExpertJob job = jobs.get(scope);
        int ranks = job.topology().shape().ranks();
        if (rank < 0
                || (rank >= ranks
                        && history.find(job.latestChange())
                                .filter(change -> change.participants().get(rank))
                                .isEmpty())) {
            throw Refusal.notFound("job '%s' has no rank %d; its ranks are 0 to %d", scope.job(), rank, ranks - 1);
        }
        return job;
    }
}
