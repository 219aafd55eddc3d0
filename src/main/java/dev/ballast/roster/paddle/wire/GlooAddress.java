package dev.ballast.roster.paddle.wire;

import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import java.io.Serializable;

/** What one rank published for its peers. */
@Entity
@SuppressWarnings("UnusedVariable") // Queries read the key and the flag.
class GlooAddress {
    /** A rank publishes a 128-byte socket address and an 8-byte number for each peer, which tells the group's size. */
    static final int BYTES_PER_PEER = 136;

    @Embeddable
    record Key(String job, String scope, int memberRank) implements Serializable {}

    @EmbeddedId
    private Key id;

    private byte[] content;
    private boolean done;

    protected GlooAddress() {}

    GlooAddress(Key id, byte[] content) {
        this.id = id;
        this.content = content;
    }

    byte[] content() {
        return content;
    }

    void finish() {
        done = true;
    }
}
