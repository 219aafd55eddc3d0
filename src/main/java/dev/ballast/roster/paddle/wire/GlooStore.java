package dev.ballast.roster.paddle.wire;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.lease.Lease;
import dev.ballast.platform.lease.LeaseHandler;
import dev.ballast.platform.lease.Leases;
import dev.ballast.platform.store.Transactions;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.roster.Rosters;
import dev.ballast.roster.Waits;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Service;

/** Where Gloo's ranks swap socket addresses. A scope is dropped a while after its last rank is done, and never before. */
@Service
class GlooStore {
    private static final String EXPIRY = "gloo-scope";

    /** As long as Paddle waits for a missing rank. */
    private static final Duration WHILE_OPEN = Duration.ofHours(1);

    private static final Duration ONCE_DONE = Duration.ofMinutes(1);
    private static final int MOST_ADDRESSES = 4096;
    private static final long MOST_BYTES = 256L << 20;

    private final GlooAddressRepository addresses;
    private final Rosters rosters;
    private final Transactions transactions;
    private final Leases leases;
    private final Wakeups wakeups;

    GlooStore(
            GlooAddressRepository addresses,
            Rosters rosters,
            Transactions transactions,
            Leases leases,
            Wakeups wakeups) {
        this.addresses = addresses;
        this.rosters = rosters;
        this.transactions = transactions;
        this.leases = leases;
        this.wakeups = wakeups;
    }

    static Topic topic(GlooAddress.Key key) {
        return new Topic(Rosters.scope(key.job()), "gloo/" + key.scope() + "/" + key.memberRank());
    }

    Optional<byte[]> get(GlooAddress.Key key) {
        return addresses.findById(key).map(GlooAddress::content);
    }

    void put(GlooAddress.Key key, byte[] content) {
        rosters.ensure(key.job());
        transactions.run(Rosters.scope(key.job()), () -> {
            Optional<byte[]> before = get(key);
            if (before.isEmpty()) {
                checkRoom(key.job(), content.length);
            } else if (Arrays.equals(before.get(), content)) {
                return;
            } else {
                // A rerun under the same scope, which must not be handed the last run's addresses.
                addresses.deleteDone(key.job(), key.scope());
            }
            addresses.save(new GlooAddress(key, content));
            leases.grant(expiry(key), WHILE_OPEN);
            wakeups.wake(topic(key));
        });
    }

    /** The address stays, as slower ranks still need it. */
    void finish(GlooAddress.Key key) {
        if (!addresses.existsById(key)) {
            return;
        }
        transactions.run(Rosters.scope(key.job()), () -> {
            addresses.findById(key).ifPresent(GlooAddress::finish);
            addresses.flush();
            List<GlooAddressRepository.Presence> ranks = byScope(key.job()).getOrDefault(key.scope(), List.of());
            if (missing(ranks).isEmpty() && ranks.stream().allMatch(GlooAddressRepository.Presence::done)) {
                leases.grant(expiry(key), ONCE_DONE);
            }
        });
    }

    @Bean
    LeaseHandler glooExpiry() {
        return LeaseHandler.of(EXPIRY, (scope, names) -> addresses.deleteScopes(scope.job(), names));
    }

    @Bean
    Waits glooWaits() {
        return (job, generation) -> byScope(job).entrySet().stream()
                .filter(scope -> !missing(scope.getValue()).isEmpty())
                .map(scope -> "Gloo group " + scope.getKey() + " waits for "
                        + Words.naming("rank", missing(scope.getValue())))
                .toList();
    }

    private void checkRoom(String job, int bytes) {
        List<GlooAddressRepository.Presence> held = addresses.presence(job);
        if (held.size() >= MOST_ADDRESSES
                || bytes
                                + held.stream()
                                        .mapToLong(GlooAddressRepository.Presence::bytes)
                                        .sum()
                        > MOST_BYTES) {
            throw Refusal.tooMany(
                    "the job's Gloo store holds its limit of %d addresses or %d MB; earlier groups expire within an hour",
                    MOST_ADDRESSES, MOST_BYTES >> 20);
        }
    }

    private Map<String, List<GlooAddressRepository.Presence>> byScope(String job) {
        return addresses.presence(job).stream()
                .collect(Collectors.groupingBy(
                        GlooAddressRepository.Presence::scope, TreeMap::new, Collectors.toList()));
    }

    private static List<Integer> missing(List<GlooAddressRepository.Presence> ranks) {
        int size = ranks.stream()
                .mapToInt(rank -> rank.bytes() / GlooAddress.BYTES_PER_PEER + 1)
                .max()
                .orElse(0);
        Set<Integer> come =
                ranks.stream().map(GlooAddressRepository.Presence::rank).collect(Collectors.toSet());
        return IntStream.range(0, size)
                .filter(rank -> !come.contains(rank))
                .boxed()
                .toList();
    }

    private static Lease expiry(GlooAddress.Key key) {
        return new Lease(Rosters.scope(key.job()), EXPIRY, key.scope());
    }
}
