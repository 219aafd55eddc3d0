package dev.ballast.roster.paddle.wire;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.RosterWriter;
import dev.ballast.roster.store.Waits;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Service;

/** Where Gloo's ranks swap socket addresses. A scope is dropped a while after its last rank is done, and never before. */
@Service
class GlooStore {
    static final int MOST_ADDRESSES = 4096;

    private static final long MOST_BYTES = 256L << 20;
    private static final String EXPIRY = "gloo-scope";

    /** As long as Paddle waits for a missing rank. */
    private static final Duration WHILE_OPEN = Duration.ofHours(1);

    private static final Duration ONCE_DONE = Duration.ofMinutes(1);

    private final GlooRows rows;
    private final RosterWriter writer;
    private final Transactions transactions;
    private final Timers timers;
    private final Wakeups wakeups;

    GlooStore(GlooRows rows, RosterWriter writer, Transactions transactions, Timers timers, Wakeups wakeups) {
        this.rows = rows;
        this.writer = writer;
        this.transactions = transactions;
        this.timers = timers;
        this.wakeups = wakeups;
    }

    static Topic topic(GlooKey key) {
        return new Topic(RosterStore.scope(key.job()), "gloo/" + key.scope() + "/" + key.rank());
    }

    Optional<byte[]> get(GlooKey key) {
        return rows.find(key);
    }

    void put(GlooKey key, byte[] content) {
        writer.ensure(key.job());
        transactions.run(RosterStore.scope(key.job()), () -> {
            Optional<byte[]> before = rows.find(key);
            if (before.isEmpty()) {
                checkRoom(key.job(), content.length);
            } else if (Arrays.equals(before.get(), content)) {
                return;
            } else {
                // A rerun under the same scope, which must not be handed the last run's addresses.
                rows.removeLastRun(key);
            }
            rows.add(key, content);
            timers.start(expiry(key), WHILE_OPEN);
            wakeups.wake(topic(key));
        });
    }

    /** The address stays, as slower ranks still need it. */
    void finish(GlooKey key) {
        rows.find(key)
                .ifPresent(address -> transactions.run(RosterStore.scope(key.job()), () -> {
                    if (rows.markDone(key) && allAreDone(key, GlooRows.groupSize(address.length))) {
                        timers.start(expiry(key), ONCE_DONE);
                    }
                }));
    }

    @Bean
    TimerHandler glooExpiry() {
        return new TimerHandler(EXPIRY, (scope, groups) -> groups.forEach(group -> rows.remove(scope.job(), group)));
    }

    @Bean
    Waits glooWaits() {
        return (job, generation) -> rows.groups(job).stream()
                .flatMap(group -> {
                    List<Integer> missing = rows.missingRanks(job, group.scope());
                    return missing.isEmpty()
                            ? Stream.empty()
                            : Stream.of("Gloo group " + group.scope() + " waits for " + Words.naming("rank", missing));
                })
                .toList();
    }

    /** The totals rule out all calls but the last, which alone reads the group's rows. */
    private boolean allAreDone(GlooKey key, int size) {
        return rows.groups(key.job()).stream()
                        .anyMatch(group ->
                                group.scope().equals(key.scope()) && group.done() >= Math.max(size, group.addresses()))
                && rows.missingRanks(key.job(), key.scope()).isEmpty();
    }

    private void checkRoom(String job, int bytes) {
        List<GlooRows.Group> groups = rows.groups(job);
        if (groups.stream().mapToInt(GlooRows.Group::addresses).sum() >= MOST_ADDRESSES
                || bytes + groups.stream().mapToLong(GlooRows.Group::bytes).sum() > MOST_BYTES) {
            throw Refusal.tooMany(
                    "the job's Gloo store holds its limit of %d addresses or %d MB; earlier groups expire within an hour",
                    MOST_ADDRESSES, MOST_BYTES >> 20);
        }
    }

    private static Timer expiry(GlooKey key) {
        return new Timer(RosterStore.scope(key.job()), EXPIRY, key.scope());
    }
}
