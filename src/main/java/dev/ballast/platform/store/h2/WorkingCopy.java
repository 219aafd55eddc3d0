package dev.ballast.platform.store.h2;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.h2.engine.Constants;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.util.FileSystemUtils;

/** A copy of a store's file that can be opened and changed while the original stays as it is. Closing deletes it. */
public final class WorkingCopy implements AutoCloseable {
    private final Path folder;
    private @Nullable H2File opened;

    /** The caller fills {@link #file()}. */
    WorkingCopy(DataFolder within) throws IOException {
        H2File.requireProved(Constants.FULL_VERSION);
        folder = within.newScratchFolder();
    }

    public static WorkingCopy ofStoreIn(DataFolder data) throws IOException {
        WorkingCopy copy = new WorkingCopy(data);
        try {
            Files.copy(data.storeFile(), copy.file());
            return copy;
        } catch (IOException failure) {
            copy.close();
            throw failure;
        }
    }

    Path file() {
        return folder.resolve(DataFolder.STORE_FILE);
    }

    /** Recovers it as after a crash. */
    public DataSource open() throws SQLException {
        H2File file = H2File.open(database());
        opened = file;
        return new AbstractDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                return file.connect();
            }

            @Override
            public Connection getConnection(String username, String password) throws SQLException {
                return getConnection();
            }
        };
    }

    /** Rewrites the file with its live rows alone. H2 leaves deleted ones in place until it needs their room. */
    void dropDeletedRows() throws SQLException {
        open();
        shut();
        try (Connection connection = DriverManager.getConnection("jdbc:h2:file:" + database() + ";TRACE_LEVEL_FILE=0");
                Statement statement = connection.createStatement()) {
            statement.execute("shutdown compact");
        }
    }

    /** Closes the database, with all its commits on the disk. */
    void shut() {
        if (opened != null) {
            opened.close();
            opened = null;
        }
    }

    private Path database() {
        return folder.resolve("ballast");
    }

    @Override
    public void close() throws IOException {
        try {
            shut();
        } finally {
            FileSystemUtils.deleteRecursively(folder);
        }
    }
}
