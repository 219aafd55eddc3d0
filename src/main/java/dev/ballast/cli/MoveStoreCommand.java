package dev.ballast.cli;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.store.move.StoreMove;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "move-store",
        description =
                "Move the H2 store into an empty PostgreSQL database, and check what arrived. Stop the server first.",
        footer = {"", "The user and password come from SPRING_DATASOURCE_USERNAME and SPRING_DATASOURCE_PASSWORD."})
final class MoveStoreCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Option(
            names = {"--data-dir", "--ballast.data-dir"},
            paramLabel = "DIR",
            required = true,
            description = "The server's data folder.")
    private Path folder;

    @Option(
            names = {"--to", "--spring.datasource.url"},
            paramLabel = "URL",
            description = "The database, as jdbc:postgresql://host/database. By default SPRING_DATASOURCE_URL.")
    private @Nullable String url;

    @Override
    public Integer call() throws IOException {
        PrintWriter err = spec.commandLine().getErr();
        if (StoreMove.isDone(folder)) {
            err.println("The store in " + folder + " has been moved already");
            return ExitCode.OK;
        }
        String target = url == null ? System.getenv("SPRING_DATASOURCE_URL") : url;
        if (target == null) {
            throw Refusal.invalid("name the database with --to, or set SPRING_DATASOURCE_URL");
        }
        // Flyway would log each step to standard output.
        LoggingSystem.get(getClass().getClassLoader()).setLogLevel(LoggingSystem.ROOT_LOGGER_NAME, LogLevel.ERROR);
        StoreMove.Moved moved = StoreMove.move(
                folder,
                target,
                System.getenv("SPRING_DATASOURCE_USERNAME"),
                System.getenv("SPRING_DATASOURCE_PASSWORD"));
        err.printf(
                "Moved %s of %s, and read them back unchanged. The H2 file is kept as %s%n",
                Words.count(moved.rows(), "row"), Words.count(moved.tables(), "table"), moved.keptAs());
        if (moved.mendedTexts() > 0) {
            err.printf(
                    "PostgreSQL cannot store a NUL character, so U+FFFD stands for it in %s%n",
                    Words.count(moved.mendedTexts(), "text"));
        }
        return ExitCode.OK;
    }
}
