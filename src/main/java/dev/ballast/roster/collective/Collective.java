package dev.ballast.roster.collective;

import dev.ballast.platform.Names;
import dev.ballast.platform.Words;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.roster.rules.generations.LiveGeneration;
import dev.ballast.roster.store.RosterStore;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

@Entity
class Collective {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    private long id;

    private String job;
    private long generation;

    @Enumerated(EnumType.STRING)
    private CollectiveGroup memberGroup;

    private String name;

    @Enumerated(EnumType.STRING)
    private CollectiveOperation operation;

    @Enumerated(EnumType.STRING)
    private @Nullable Reduction reduction;

    private int ranks;
    private int width;
    private byte[] arrived;

    @Enumerated(EnumType.STRING)
    private CollectiveState state;

    private @Nullable String result;
    private Instant startedAt;

    /** What names a collective. */
    record Key(String job, long generation, CollectiveGroup group, String name) {
        Key {
            Names.check("collective", name);
        }

        /** No member's name holds a slash. */
        Topic topic() {
            return new Topic(RosterStore.scope(job), "collective/" + name);
        }
    }

    protected Collective() {}

    Collective(Key key, ContributionRequest.Signature signature, int ranks, Instant now) {
        job = key.job();
        generation = key.generation();
        memberGroup = key.group();
        name = key.name();
        operation = signature.operation();
        reduction = signature.reduction();
        width = signature.width();
        this.ranks = ranks;
        arrived = new byte[0];
        state = CollectiveState.WAITING;
        startedAt = now;
    }

    long id() {
        return id;
    }

    Key key() {
        return new Key(job, generation, memberGroup, name);
    }

    ContributionRequest.Signature signature() {
        return new ContributionRequest.Signature(operation, reduction, width);
    }

    boolean waiting() {
        return state == CollectiveState.WAITING;
    }

    boolean done() {
        return state == CollectiveState.DONE;
    }

    boolean has(int rank) {
        return BitSet.valueOf(arrived).get(rank);
    }

    /** True when that was the last rank. */
    boolean arrive(int rank) {
        BitSet come = BitSet.valueOf(arrived);
        come.set(rank);
        arrived = come.toByteArray();
        return come.cardinality() == ranks;
    }

    /** {@code values} are JSON texts, in rank order. */
    void complete(List<String> values) {
        end(CollectiveState.DONE);
        if (reduction != null) {
            result = Documents.write(reduction.reduce(values.stream()
                    .map(value -> Documents.readList(value, Number.class))
                    .toList()));
        } else if (operation == CollectiveOperation.ALL_GATHER) {
            result = "[" + String.join(",", values) + "]";
        }
    }

    void end(CollectiveState how) {
        if (!waiting()) {
            throw new IllegalStateException("a collective cannot go from " + state + " to " + how);
        }
        state = how;
    }

    /** {@code live} must have been read before this collective, or one that completed in time could look fenced. */
    CollectiveView view(LiveGeneration live, boolean withResult) {
        CollectiveState seen =
                waiting() && generation <= live.number() && !live.runs(generation) ? CollectiveState.FENCED : state;
        BitSet absent = BitSet.valueOf(arrived);
        absent.flip(0, ranks);
        List<Integer> missing = absent.stream().boxed().toList();
        String what = operation.name().toLowerCase(Locale.ROOT).replace('_', '-') + " '" + name + "'";
        String summary = switch (seen) {
            case WAITING -> what + " waits for " + naming(missing, live);
            case DONE -> what + " is done";
            case TIMED_OUT -> what + " timed out without " + naming(missing, live);
            case FENCED ->
                what + " still lacked " + naming(missing, live) + " when generation " + generation + " ended";
        };
        return new CollectiveView(
                name,
                generation,
                memberGroup,
                operation,
                reduction,
                seen,
                ranks,
                missing,
                summary,
                startedAt,
                withResult ? result : null);
    }

    private String naming(List<Integer> missing, LiveGeneration live) {
        String numbers = Words.naming("rank", missing);
        if (live.number() != generation) {
            return numbers;
        }
        List<String> names = memberGroup.names(live);
        return numbers + " (" + Words.list(missing.stream().map(names::get).toList()) + ")";
    }
}
