package dev.ballast.platform.store.h2;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The H2 store through the real command: one server to a folder, backup and restore. */
class DataFolderIT {
    private static final String EXPERTS = "/jobs/kept/experts";

    @TempDir
    Path folder;

    @Test
    void aBackupTakenUnderWritesRestoresThemAndASecondServerIsRefused() throws Exception {
        String data = folder.resolve("data").toString();
        String backup = folder.resolve("backup.zip").toString();
        AtomicInteger acknowledged = new AtomicInteger();
        try (BallastProcess server = new BallastProcess(folder).start()) {
            Api api = server.api();
            api.put(EXPERTS, Map.of("layers", 1, "experts", 2, "ranks", 1, "slots", 2, "trigger", "MANUAL"))
                    .ok();

            assertThat(BallastProcess.refusedStart(
                            "--server.port=0", "--ballast.paddle.port=0", "--ballast.data-dir=" + data))
                    .contains("another Ballast is using the data folder " + data)
                    .doesNotContain("\tat ");

            AtomicBoolean going = new AtomicBoolean(true);
            report(api, acknowledged.getAndIncrement());
            CompletableFuture<Void> writes = CompletableFuture.runAsync(() -> {
                while (going.get()) {
                    report(api, acknowledged.get());
                    acknowledged.incrementAndGet();
                }
            });
            int before = acknowledged.get();
            Tool.run("curl", "-fsS", "--noproxy", "*", "-o", backup, api.base() + "/api/v1/admin/backup");
            going.set(false);
            writes.join();
            api.put("/jobs/later", "{}").ok();
            assertThat(Tool.start("./ballast", "restore", backup, "--data-dir", data, "--replace")
                            .fails())
                    .contains("another Ballast");

            server.stop();
            assertThat(Tool.run("./ballast", "restore", backup, "--data-dir", data, "--replace"))
                    .contains("Restored 1 job");
            server.start();

            api.get("/jobs/later").refused(404);
            assertThat(counted(api)).isBetween(before, acknowledged.get());
            IntStream.range(0, acknowledged.get()).forEach(sequence -> report(api, sequence));
            assertThat(counted(api)).isEqualTo(acknowledged.get());
            assertThat(server.log()).doesNotContain("ERROR");
        }
    }

    private static void report(Api api, int sequence) {
        api.post(EXPERTS + "/loads", Map.of("counts", new int[][] {{1, 0}}, "sequence", sequence))
                .ok();
    }

    private static int counted(Api api) {
        return api.get(EXPERTS + "/loads").ok().at("/counts/0/0").asInt();
    }
}
