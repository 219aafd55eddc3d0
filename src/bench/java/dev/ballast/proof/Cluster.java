package dev.ballast.proof;

import dev.ballast.platform.store.Database;
import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.PostgresProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The processes under test, and the faults that are dealt to them. */
final class Cluster implements AutoCloseable {
    private final List<BallastProcess> servers = new ArrayList<>();
    private final PostgresProcess postgres;

    /** One server on H2, or two on PostgreSQL. */
    Cluster(Database database, Path folder) {
        postgres = database == Database.H2 ? null : new PostgresProcess(folder);
        if (postgres == null) {
            servers.add(new BallastProcess(folder));
        } else {
            servers.add(new BallastProcess(folder, "--spring.datasource.url=" + postgres.url()));
            servers.add(new BallastProcess(folder, "--spring.datasource.url=" + postgres.url()));
        }
    }

    /** Makes the archive that {@link BallastProcess#QUICK_START} names. It costs about two starts, and halves all later ones. */
    void shareClasses(Path folder) throws IOException {
        try (BallastProcess trial = new BallastProcess(Files.createDirectory(folder.resolve("trial")))) {
            trial.environment("JAVA_OPTS", "-XX:ArchiveClassesAtExit=target/server.jsa")
                    .start();
            trial.api().put("/jobs/trial", "{}").ok();
            trial.stop();
        }
    }

    void start() throws IOException {
        if (postgres != null) {
            postgres.start();
        }
        for (BallastProcess server : servers) {
            server.launch();
        }
        servers.forEach(BallastProcess::awaitHealth);
    }

    List<Api> replicas() {
        return servers.stream().map(BallastProcess::api).toList();
    }

    /** Kills each process in its turn. */
    void kill(int turn, History history) throws IOException {
        boolean database = victim(turn) == servers.size();
        if (database) {
            postgres.kill();
        } else {
            servers.get(victim(turn)).kill();
        }
        history.add(new Fact.Kill(database ? "database" : "server", System.nanoTime()));
    }

    void revive(int turn) throws IOException {
        if (victim(turn) == servers.size()) {
            postgres.start();
        } else {
            servers.get(victim(turn)).launch();
        }
        servers.forEach(BallastProcess::awaitHealth);
    }

    private int victim(int turn) {
        return turn % (servers.size() + (postgres == null ? 0 : 1));
    }

    @Override
    public void close() throws IOException {
        servers.forEach(BallastProcess::close);
        if (postgres != null) {
            postgres.close();
        }
    }
}
