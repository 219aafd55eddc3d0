package dev.ballast.proof;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.store.Database;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The short form of {@link CrashProof}. On PostgreSQL the three kills hit each replica and the database. */
class CrashProofIT {
    @ParameterizedTest
    @CsvSource({"H2, 2", "POSTGRESQL, 3"})
    void nothingIsLostOrDoubled(Database database, int kills) throws Exception {
        Path folder = Files.createTempDirectory(Path.of("target"), "crash-proof");

        assertThat(CrashProof.run(database, kills, Duration.ofDays(1), folder).violations())
                .as("the history and the logs are in %s", folder)
                .isEmpty();
    }
}
