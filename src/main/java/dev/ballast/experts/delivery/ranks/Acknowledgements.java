package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Takes the ranks' acknowledgements, and shows them. */
@Service
public class Acknowledgements {
    private final ExpertStore store;
    private final ExpertWriter writer;

    /** One rank's part in a rearrangement. */
    public record RankProgress(
            int rank,

            @Schema(description = "Null until it has answered") @Nullable
            Phase phase,

            @Schema(description = "The step that it offered") @Nullable
            Long step,

            @Nullable Instant at) {}

    Acknowledgements(ExpertStore store, ExpertWriter writer) {
        this.store = store;
        this.writer = writer;
    }

    AckReceipt acknowledge(String name, long id, Acknowledgement ack) {
        return writer.changeInGroup(name, job -> TwoPhaseCommit.acknowledge(job, id, ack));
    }

    /** Each rank's part in a rearrangement. */
    public List<RankProgress> progress(String name, long id) {
        return store.read(name, job -> {
            Rearrangement rearrangement = job.rearrangement(id);
            Map<Integer, RankProgress> heard = new HashMap<>();
            RankAck.of(job, rearrangement)
                    .all()
                    .forEach(ack ->
                            heard.put(ack.rank(), new RankProgress(ack.rank(), ack.phase(), ack.step(), ack.at())));
            return rearrangement.participants().ranks().stream()
                    .mapToObj(rank -> heard.getOrDefault(rank, new RankProgress(rank, null, null, null)))
                    .toList();
        });
    }
}
