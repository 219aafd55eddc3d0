package dev.ballast.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** Other people's recordings, which the project does not ship. */
public final class RecordedData {
    private RecordedData() {}

    /** Skips the calling test when the file is not there. */
    public static Path path(String relative) {
        Path path = Path.of(System.getProperty("ballast.test.data", "../shared/data"), relative);
        assumeTrue(Files.exists(path), () -> path + " is absent; set -Dballast.test.data to the folder of recordings");
        return path;
    }
}
