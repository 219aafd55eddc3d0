package dev.ballast.platform.store;

import java.sql.Connection;
import java.sql.SQLException;

/** What differs between the databases: how to connect to one, and how to tell that it is away. */
public interface Store extends AutoCloseable {
    Database database();

    /** A new connection for the pool. */
    Connection connect() throws SQLException;

    /** Answers from memory, so it is quick even while the database hangs. */
    boolean isAway();

    /** Whether it is away for a reason that lies in this process. It answers from memory too. */
    boolean needsRestart();

    /** The action runs when an outage ends, as no connection from before it can be used. */
    void onRecovery(Runnable action);

    /** Runs first in a read-only transaction, to give all its queries one view of the data. */
    void takeSnapshot(Connection connection) throws SQLException;

    /** Returns once every commit so far is on the disk. */
    void sync();

    @Override
    void close();
}
