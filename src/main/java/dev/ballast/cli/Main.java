package dev.ballast.cli;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import java.time.Duration;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ScopeType;
import tools.jackson.databind.exc.JsonNodeException;

/** Dispatches to a command, and turns its failure into one line and an exit status. */
@Command(
        name = "ballast",
        description = "A control plane for distributed training and serving.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        subcommands = {
            ServeCommand.class,
            RestoreCommand.class,
            MoveStoreCommand.class,
            PlanCommand.class,
            ReplayCommand.class,
            DevicesCommand.class,
            BindCommand.class,
            JobsCommand.class,
            JobCommands.Status.class,
            EventsCommand.class,
            FleetCommands.Replicas.class,
            FleetCommands.SetMode.class,
            FleetCommands.Forget.class,
            SettingsCommand.class,
            TrialCommand.class,
            RearrangementCommands.DryRun.class,
            RearrangementCommands.Apply.class,
            RearrangementCommands.Cancel.class,
            RearrangementCommands.Rollback.class,
            SteeringCommands.Pause.class,
            SteeringCommands.Resume.class,
            SteeringCommands.Resize.class,
            SteeringCommands.Cordon.class,
            SteeringCommands.Stop.class,
            JobCommands.Label.class,
            JobCommands.Delete.class,
            AutoComplete.GenerateCompletion.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        System.exit(commandLine().execute(args));
    }

    /** The command, ready to execute. Tests give it their own writers. */
    public static CommandLine commandLine() {
        return new CommandLine(new Main())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .registerConverter(Duration.class, Durations::parse)
                .setExecutionStrategy(Main::runWithinMemory)
                .setExecutionExceptionHandler((failure, command, parsed) -> report(failure, command));
    }

    private static int runWithinMemory(CommandLine.ParseResult parsed) {
        try {
            return new CommandLine.RunLast().execute(parsed);
        } catch (OutOfMemoryError exhausted) {
            return reportMemory(parsed.commandSpec().commandLine());
        }
    }

    private static int reportMemory(CommandLine command) {
        long megabytes = Runtime.getRuntime().maxMemory() >> 20;
        command.getErr()
                .printf(
                        "ballast: this needs more than the %d MB of memory that Java was given; set JAVA_OPTS=-Xmx%dg, or give less input%n",
                        megabytes, megabytes / 512 + 1);
        return ExitCode.SOFTWARE;
    }

    private static int report(Exception failure, CommandLine command) {
        if (failure.getCause() instanceof OutOfMemoryError) {
            return reportMemory(command);
        }
        command.getErr().println("ballast: " + describe(failure, command));
        boolean badInput = failure instanceof Refusal refusal && refusal.kind() != Refusal.Kind.UNAVAILABLE;
        return badInput ? ExitCode.USAGE : ExitCode.SOFTWARE;
    }

    private static String describe(Exception failure, CommandLine command) {
        if (failure instanceof NullPointerException || failure instanceof JsonNodeException) {
            for (Object mixin : command.getMixins().values()) {
                if (mixin instanceof Server server) {
                    return server.unexpectedReply();
                }
            }
        }
        return requireNonNullElse(failure.getMessage(), failure.toString());
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"ballast " + requireNonNullElse(version, "(unpackaged)")};
        }
    }
}
