package dev.ballast.experts.ranks;

import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The last that one rank said of one rearrangement. */
@Entity
@jakarta.persistence.Table(name = "rearrangement_ack")
class RankAck {
    @EmbeddedId
    private Key id;

    @Enumerated(EnumType.STRING)
    private Phase phase;

    private @Nullable Long step;
    private Instant ackedAt;

    @Embeddable
    record Key(long rearrangement, int rankIndex) {}

    protected RankAck() {}

    RankAck(Key id, Phase phase, @Nullable Long step, Instant ackedAt) {
        this.id = id;
        this.phase = phase;
        this.step = step;
        this.ackedAt = ackedAt;
    }

    void advance(Phase next, Instant at) {
        phase = next;
        ackedAt = at;
    }

    int rank() {
        return id.rankIndex();
    }

    Phase phase() {
        return phase;
    }

    RankProgress view() {
        return new RankProgress(rank(), phase, step, ackedAt);
    }
}
