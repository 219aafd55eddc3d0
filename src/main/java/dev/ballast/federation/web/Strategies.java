package dev.ballast.federation.web;

import dev.ballast.federation.rules.ClientState;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.web.Strategy.NextState;
import dev.ballast.platform.Names;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Documents;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** Reads a client's strategy. One query by key answers a waiting client, however many there are. */
@Component
class Strategies {
    /** A client that long-polls is asked to pause only for a moment, so that it hears of a JOIN at once. */
    private static final int LONG_POLL_SPEEDUP = 10;

    private final JdbcClient jdbc;
    private final FederationViews views;
    private final Clock clock;

    /**
     * One client's place in its federation.
     *
     * @param client null when it has not registered
     * @param round that of its work, or else the latest
     * @param model that of its work, or else the latest that was published
     * @param iterations 0 unless its work is wanted
     */
    record Standing(
            String job,
            FederationSettings settings,
            FederationState state,
            @Nullable String endReason,
            int round,
            @Nullable ClientState client,
            int iterations,
            @Nullable String model) {
        boolean straggles() {
            return client == ClientState.TRAINING && iterations == 0;
        }
    }

    Strategies(JdbcClient jdbc, FederationViews views, Clock clock) {
        this.jdbc = jdbc;
        this.views = views;
        this.clock = clock;
    }

    Standing standing(String job, String id) {
        Scope scope = FederationStore.scope(job);
        return jdbc.sql("""
                        select f.settings, f.state, f.end_reason, coalesce(a.round, f.round), c.state, a.iterations,
                            case when a.round is null then f.model else a.model end
                        from federation f
                        left join federation_client c on c.job = f.job and c.id = ?
                        left join federation_assignment a
                            on a.job = f.job and a.round = c.last_round and a.client = ? and a.state = 'TRAINING'
                        where f.job = ?
                        """)
                .params(Names.check("client", id), id, job)
                .query((row, number) -> new Standing(
                        job,
                        Documents.read(row.getString(1), FederationSettings.class),
                        FederationState.valueOf(row.getString(2)),
                        row.getString(3),
                        row.getInt(4),
                        row.getString(5) == null ? null : ClientState.valueOf(row.getString(5)),
                        row.getInt(6),
                        row.getString(7)))
                .optional()
                .orElseThrow(scope::undeclared);
    }

    Strategy of(Standing standing, boolean longPoll) {
        int round = standing.round();
        Duration heartbeat = standing.settings().heartbeatInterval();
        if (standing.state().ended()) {
            boolean failed = standing.state() == FederationState.FAILED;
            return new Strategy(
                    NextState.FINISH,
                    round,
                    0,
                    standing.model(),
                    null,
                    null,
                    null,
                    heartbeat,
                    standing.endReason(),
                    failed);
        }
        if (standing.iterations() > 0) {
            Instant deadline = standing.settings().asynchronous() ? null : views.deadline(standing.job());
            Duration left = deadline == null
                    ? standing.settings().roundDeadline()
                    : Collections.max(List.of(Duration.ZERO, Duration.between(clock.instant(), deadline)));
            return new Strategy(
                    NextState.JOIN,
                    round,
                    standing.iterations(),
                    standing.model(),
                    deadline,
                    left,
                    null,
                    heartbeat,
                    null,
                    false);
        }
        double spread = ThreadLocalRandom.current().nextDouble(0.5, 1.5) / (longPoll ? LONG_POLL_SPEEDUP : 1);
        Duration pause = Duration.ofMillis(
                Math.round(spread * standing.settings().pollInterval().toMillis()));
        return new Strategy(NextState.WAIT, round, 0, null, null, null, pause, heartbeat, null, false);
    }
}
