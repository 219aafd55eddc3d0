package dev.ballast.platform.store.postgres;

import dev.ballast.platform.store.Store;
import java.util.UUID;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** Short messages to the other replicas, through LISTEN and NOTIFY. On H2 there are no others. */
@Component
public class Notifications {
    /** PostgreSQL takes 8,000 bytes, and a character is three at most. */
    public static final int LONGEST_MESSAGE = 2_000;

    private final Store store;
    private final JdbcTemplate jdbc;
    private final String signature = UUID.randomUUID() + " ";

    /** Called on the one thread that watches the database, so it must not block. */
    public interface Listener {
        void received(String message);

        /** The connection was lost or has come back. */
        void mayHaveMissed();
    }

    Notifications(Store store, JdbcTemplate jdbc) {
        this.store = store;
        this.jdbc = jdbc;
    }

    /** They are delivered if and when the present transaction commits. */
    public void send(Stream<String> messages) {
        if (store instanceof PostgresStore) {
            jdbc.query(
                    "select pg_notify(?, message) from unnest(?) message",
                    rows -> {},
                    PostgresStore.CHANNEL,
                    messages.map(signature::concat).toArray(String[]::new));
        }
    }

    public void listen(Listener listener) {
        if (store instanceof PostgresStore postgres) {
            postgres.listen(new Listener() {
                @Override
                public void received(String signed) {
                    if (!signed.startsWith(signature)) {
                        listener.received(signed.substring(signed.indexOf(' ') + 1));
                    }
                }

                @Override
                public void mayHaveMissed() {
                    listener.mayHaveMissed();
                }
            });
        }
    }
}
