package dev.ballast.platform.store.move;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Database;
import dev.ballast.platform.store.StoreProperties;
import dev.ballast.platform.store.h2.DataFolder;
import jakarta.annotation.PostConstruct;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** Keeps a server from starting empty when its jobs are in the other kind of store. */
@Component
@DependsOnDatabaseInitialization
public class OtherStore {
    private static final Logger LOG = LoggerFactory.getLogger(OtherStore.class);

    private final StoreProperties settings;
    private final Database database;
    private final JdbcTemplate jdbc;

    OtherStore(StoreProperties settings, Database database, JdbcTemplate jdbc) {
        this.settings = settings;
        this.database = database;
        this.jdbc = jdbc;
    }

    /** Call it before H2 makes a new store. */
    public static void refuseIfMoved(StoreProperties settings) {
        if (StoreMove.isDone(settings.folder()) && !settings.startEmpty()) {
            throw Refusal.conflict(
                    "the store in %s was moved to PostgreSQL; set SPRING_DATASOURCE_URL, or start without its jobs with --ballast.start-empty=true",
                    settings.folder());
        }
    }

    @PostConstruct
    void refuseIfLeftBehind() {
        Path file = settings.folder().resolve(DataFolder.STORE_FILE);
        if (database == Database.H2 || !Files.exists(file)) {
            return;
        }
        // Every job has left an event, even one that was deleted.
        if (!settings.startEmpty()
                && jdbc.queryForList("select 1 from job_event limit 1").isEmpty()) {
            throw Refusal.conflict(
                    "the database is empty, and the store %s was never moved to it; run `ballast move-store --data-dir %s`, or start without its jobs with --ballast.start-empty=true",
                    file, settings.folder());
        }
        LOG.warn("The H2 store {} is not used, as spring.datasource.url is set", file);
    }
}
