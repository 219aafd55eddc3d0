package dev.ballast.platform.store.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ballast.platform.store.ConnectionPool;
import dev.ballast.platform.store.StoreFaults;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

class PostgresStoreIT {
    private static PostgresProcess postgres;
    private static JdbcTemplate admin;

    @BeforeAll
    static void start() throws IOException {
        postgres = new PostgresProcess(Files.createTempDirectory(Path.of("target"), "postgres")).start();
        admin = new JdbcTemplate(new DriverManagerDataSource(postgres.url()));
        admin.execute("create table uptime as select 0 seen_at; create table note (n int)");
    }

    @AfterAll
    static void stop() throws IOException {
        postgres.close();
    }

    @Test
    void whileTheSynchronousStandbyIsAwayNoWriteSucceedsAndNoSessionIsLeftBehind() {
        try (PostgresStore store = new PostgresStore(postgres.url(), null, null);
                ConnectionPool pool = new ConnectionPool(store)) {
            JdbcTemplate jdbc = new JdbcTemplate(pool);
            jdbc.execute("insert into note values (1)");
            requireStandby("absent");
            try {
                await().atMost(Duration.ofMinutes(1)).until(() -> sessions("wait_event = 'SyncRep'") > 0);
                CompletableFuture<Void> write =
                        CompletableFuture.runAsync(() -> jdbc.execute("insert into note values (2)"));

                assertThatThrownBy(write::join).matches(StoreFaults::isOutage);
                assertThat(store.isAway()).isTrue();
                assertThatThrownBy(() -> new PostgresStore(postgres.url(), null, null))
                        .hasMessageContaining("synchronous standby");
                await().atMost(Duration.ofMinutes(1)).until(() -> sessions("true") <= 1);
                assertThat(store.isAway()).isTrue();
                assertThat(store.needsRestart()).isFalse();
            } finally {
                requireStandby("");
            }

            await().atMost(Duration.ofMinutes(1)).until(() -> !store.isAway());
            jdbc.execute("insert into note values (3)");
        }
    }

    /** A listener whose backlog is full drops packets, as a host that has gone does. */
    @Test
    void aFirstHostThatDropsPacketsIsPassedOver() throws IOException {
        List<Socket> backlog = new ArrayList<>();
        try (ServerSocket gone = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(() -> {
                        while (backlog.size() < 100) {
                            backlog.add(new Socket());
                            backlog.get(backlog.size() - 1)
                                    .connect(new InetSocketAddress(gone.getInetAddress(), gone.getLocalPort()), 300);
                        }
                    })
                    .isInstanceOf(SocketTimeoutException.class);
            String url = postgres.url().replace("//", "//127.0.0.1:" + gone.getLocalPort() + ",");

            try (PostgresStore store = new PostgresStore(url, null, null)) {
                assertThat(store.isAway()).isFalse();
            }
        } finally {
            for (Socket socket : backlog) {
                socket.close();
            }
        }
    }

    @Test
    void aUserWhoMayNotCreateTablesIsToldTheCure() {
        admin.execute("create database other");
        admin.execute("create user guest; grant all on database other to guest");
        String url = postgres.url().replace("/postgres?", "/other?");
        new JdbcTemplate(new DriverManagerDataSource(url)).execute("revoke create on schema public from public");

        assertThat(BallastProcess.refusedStart(
                        "--server.port=0",
                        "--ballast.paddle.port=-1",
                        "--spring.datasource.url=" + url.replace("user=postgres", "user=guest")))
                .contains("GRANT CREATE ON SCHEMA public")
                .doesNotContain("\tat ");
    }

    private static void requireStandby(String name) {
        admin.execute("alter system set synchronous_standby_names = '" + name + "'");
        admin.execute("select pg_reload_conf()");
    }

    private static int sessions(String condition) {
        return admin.queryForObject(
                "select count(*) from pg_stat_activity where application_name = 'ballast' and " + condition,
                Integer.class);
    }
}
