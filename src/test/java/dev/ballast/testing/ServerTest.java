package dev.ballast.testing;

import dev.ballast.BallastServer;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Import;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/**
 * A test against the whole server. All such tests share one server, so each gets a job of its own and adds no beans.
 * They run on H2, and again on a real PostgreSQL under -Pfull.
 */
@Tag("server")
@ContextConfiguration(classes = BallastServer.class)
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {"ballast.paddle.port=0", "logging.level.dev.ballast=warn"})
@Import(TestTime.Beans.class)
public abstract class ServerTest {
    private static final AtomicInteger JOBS = new AtomicInteger();

    /** A job name that no other test uses. */
    protected final String job = "job-" + JOBS.incrementAndGet();

    protected Api api;

    @Autowired
    protected TestTime time;

    @DynamicPropertySource
    static void store(DynamicPropertyRegistry settings) throws IOException {
        Path folder = Files.createTempDirectory(Path.of("target"), "store");
        settings.add("ballast.data-dir", folder::toString);
        if ("postgresql".equals(System.getProperty("ballast.test.database"))) {
            EmbeddedPostgres postgres = EmbeddedPostgres.builder()
                    .setPGStartupWait(Duration.ofMinutes(1))
                    .start();
            settings.add("spring.datasource.url", () -> postgres.getJdbcUrl("postgres", "postgres"));
        }
    }

    @BeforeEach
    void connect(@LocalServerPort int port) {
        api = new Api(port);
    }

    /** Keeps this test's timers from firing in later tests. */
    @AfterEach
    void deleteJob() {
        api.delete("/jobs/" + job).ok();
    }

    /** The messages of the job's events, newest first. */
    protected List<String> events() {
        return api.get("/jobs/" + job + "/events?limit=1000")
                .ok()
                .get("items")
                .valueStream()
                .map(event -> event.get("message").asString())
                .toList();
    }

    /** The lines of a scrape that belong to the job. */
    protected List<String> metrics() {
        return api.get("//actuator/prometheus")
                .text()
                .lines()
                .filter(line -> line.contains("\"" + job + "\""))
                .toList();
    }
}
