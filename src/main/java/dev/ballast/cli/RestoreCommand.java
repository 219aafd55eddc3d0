package dev.ballast.cli;

import dev.ballast.platform.Words;
import dev.ballast.platform.store.h2.Backups;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "restore", description = "Put a backup of the H2 store into a data folder that no server is using.")
final class RestoreCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Parameters(paramLabel = "BACKUP", description = "A file from GET /api/v1/admin/backup.")
    private Path backup;

    @Option(
            names = {"--data-dir", "--ballast.data-dir"},
            paramLabel = "DIR",
            required = true,
            description = "The server's data folder.")
    private Path folder;

    @Option(names = "--replace", description = "Set aside the store that is there, as ballast.mv.db.replaced-N.")
    private boolean replace;

    @Override
    public Integer call() throws IOException {
        Backups.Restored restored = Backups.restore(backup, folder, replace);
        PrintWriter err = spec.commandLine().getErr();
        err.println("Restored " + Words.count(restored.jobs(), "job") + " into " + folder);
        list(err, "These tokens ended after the backup, and still do not work:", restored.endedTokens());
        list(
                err,
                "These tokens work. Revoke again any that were revoked after the backup:",
                restored.uncheckedTokens());
        return ExitCode.OK;
    }

    private static void list(PrintWriter err, String heading, Map<String, List<Long>> tokens) {
        if (!tokens.isEmpty()) {
            err.println(heading);
            tokens.forEach((job, ids) -> err.println("  job " + job + ": " + ids));
        }
    }
}
