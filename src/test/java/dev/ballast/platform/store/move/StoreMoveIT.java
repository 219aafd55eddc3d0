package dev.ballast.platform.store.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.store.StoreProperties;
import dev.ballast.platform.store.h2.Backups;
import dev.ballast.platform.store.h2.H2Store;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import dev.ballast.testing.Tool;
import dev.ballast.testing.Traffic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** Moves the store of the last release, which has a little of every feature, to a real PostgreSQL. */
class StoreMoveIT {
    private static PostgresProcess postgres;
    private static JdbcTemplate cluster;
    private static int databases;

    @TempDir
    private Path folder;

    private Path data;
    private Path file;
    private String url;
    private JdbcTemplate target;

    @BeforeAll
    static void start() throws IOException {
        postgres = new PostgresProcess(Files.createTempDirectory(Path.of("target"), "move")).start();
        cluster = new JdbcTemplate(new DriverManagerDataSource(postgres.url()));
    }

    @BeforeEach
    void restoreTheRelease() throws IOException {
        data = folder.resolve("data");
        file = data.resolve("ballast.mv.db");
        Backups.restore(Path.of("src/test/resources/releases/1/store.zip"), data, false);
        cluster.execute("create database moved" + ++databases);
        url = postgres.url().replace("/postgres?", "/moved" + databases + "?");
        target = new JdbcTemplate(new DriverManagerDataSource(url));
    }

    @AfterAll
    static void stop() throws IOException {
        postgres.close();
    }

    @Test
    void aServerWaitsForTheMoveAndThenHasEveryJob() throws IOException {
        String dataDir = "--ballast.data-dir=" + data;
        byte[] before = Files.readAllBytes(file);
        assertThat(BallastProcess.refusedStart("--server.port=0", dataDir, "--spring.datasource.url=" + url))
                .contains(file + " was never moved", "ballast move-store")
                .doesNotContain("\tat ");

        assertThat(Tool.run("./ballast", "move-store", dataDir, "--to", url))
                .contains("read them back unchanged")
                .hasLineCount(1);
        assertThat(data.resolve("ballast.mv.db.moved-1")).hasBinaryContent(before);
        assertThatThrownBy(() -> OtherStore.refuseIfMoved(new StoreProperties(data.toString(), false)))
                .hasMessageContaining("was moved to PostgreSQL");
        OtherStore.refuseIfMoved(new StoreProperties(data.toString(), true));

        try (BallastProcess server = new BallastProcess(folder, "--spring.datasource.url=" + url).start()) {
            assertThat(server.api()
                            .get("/jobs/staging/experts/rearrangements/3")
                            .ok()
                            .get("id")
                            .asInt())
                    .isEqualTo(3);
            // Each of these draws new ids, which must not meet those that were moved.
            Traffic.useEveryFeature(server.api());
            server.api().post("/jobs/staging/tokens", null).ok();

            Files.write(file, before);
            assertThatThrownBy(this::move).hasMessageContaining("a Ballast is using that database");
        }
    }

    @Test
    void aTableThatIsAddedLaterMovesToo() throws Exception {
        String table =
                "create table added (id bigint generated always as identity, job varchar(128) references job (name), note varchar)";
        Flyway.configure().dataSource(url, null, null).load().migrate();
        target.execute(table);
        try (H2Store store = new H2Store(data);
                Connection connection = store.connect();
                Statement statement = connection.createStatement()) {
            statement.execute(
                    table + "; insert into added (job, note) values ('staging', 'a' || char(0)), (null, null)");
        }

        assertThat(move().mendedTexts()).isOne();
        target.update("insert into added (note) values ('next')");
        assertThat(target.queryForList("select note from added order by id", String.class))
                .containsExactly("a\uFFFD", null, "next");
    }

    @Test
    void aValueThatArrivesChangedUndoesTheMove() {
        Flyway.configure().dataSource(url, null, null).load().migrate();
        target.execute("""
                create function spoil() returns trigger language plpgsql as 'begin new.tokens := new.tokens + 1; return new; end';
                create trigger spoil before insert on expert_window for each row execute function spoil()""");

        assertThatThrownBy(this::move).hasMessageContaining("expert_window arrived changed");
        assertThat(target.queryForList("select * from job")).isEmpty();
        assertThat(data.toFile().list()).containsOnly("ballast.mv.db", "ballast.lock");
    }

    @Test
    void aMoveThatWasCutOffFinishesAndOtherDataIsNotOverwritten() throws IOException {
        Files.move(move().keptAs(), file);
        Files.move(move().keptAs(), file);

        target.update("update job set description = 'changed since'");
        assertThatThrownBy(this::move).hasMessageContaining("holds other data");
        assertThat(file).exists();
    }

    private StoreMove.Moved move() throws IOException {
        return StoreMove.move(data, url, null, null);
    }
}
