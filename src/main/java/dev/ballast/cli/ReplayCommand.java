package dev.ballast.cli;

import dev.ballast.experts.offline.PlanInput;
import dev.ballast.experts.offline.Replay;
import dev.ballast.experts.offline.StepFigures;
import dev.ballast.experts.planner.Planner;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Shows what the server's default policy would have made of a trace. */
@Command(
        name = "replay",
        description = "Follow a trace as the server would, scoring each plan on the next window.",
        modelTransformer = OptionFlags.class,
        sortOptions = false,
        sortSynopsis = false)
final class ReplayCommand implements Callable<Integer> {
    private static final int SHOWN_ROUNDS = 12;

    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "TRACE",
            arity = "0..1",
            description = "Loads with several steps, in any format that plan reads.")
    private @Nullable Path trace;

    @Mixin
    private PlanningFlags flags;

    @Option(names = "--window", paramLabel = "STEPS", description = "The steps between rearrangements. 1 by default.")
    private int window = 1;

    @Option(
            names = "--format",
            paramLabel = "F",
            description = "table or json. By default, table on a terminal and json elsewhere.")
    private @Nullable String format;

    @Override
    public Integer call() throws IOException {
        Output output = new Output(spec.commandLine(), flags.output);
        boolean tableOnly = output.wantsTable(format);
        if (format != null && !tableOnly && !format.equalsIgnoreCase("json")) {
            throw Refusal.invalid("--format is '%s'; a replay is written as table or json", format);
        }
        PlanInput input = flags.input(trace, flags.options(spec));
        Replay replay;
        try (ProgressLine progress = output.progress("window")) {
            replay = Replay.of(input, window, new Planner(flags.threads), progress);
        }
        if (tableOnly) {
            output.table(out -> print(replay, out));
        } else {
            output.result(replay.json(), out -> print(replay, out));
        }
        return ExitCode.OK;
    }

    private static void print(Replay replay, PrintWriter out) {
        List<Replay.Round> rounds = replay.rounds();
        boolean timed = replay.time() != null;
        out.println((timed ? "Predicted microseconds of a layer's step" : "Balance")
                + " on the next window, after each of " + Words.count(rounds.size(), "plan")
                + (rounds.size() > SHOWN_ROUNDS ? " (" + SHOWN_ROUNDS + " shown)" : ""));
        out.println();
        Table table = new Table("PLAN", "UNMOVED", "BALLAST", "BOUND", "MOVES");
        for (int index :
                PlanTable.sample(IntStream.range(0, rounds.size()).boxed().toList(), SHOWN_ROUNDS)) {
            Replay.Round round = rounds.get(index);
            table.row(
                    index + 1,
                    figure(round.timeUnmoved(), round.balanceUnmoved(), timed),
                    figure(round.time(), round.balance(), timed),
                    PlanTable.microseconds(round.timeBound()),
                    round.moves());
        }
        table.row(
                "all",
                figure(replay.timeUnmoved(), replay.balanceUnmoved(), timed),
                figure(replay.time(), replay.balance(), timed),
                PlanTable.microseconds(replay.timeBound()),
                replay.moves());
        table.withoutEmptyColumns().print(out);
        out.println();
        Table totals = new Table("UNDER " + replay.dispatch(), "TIME", "BALANCE", "STEP BALANCE", "HOPS");
        row(totals, "Ballast", replay.balance(), replay.steps());
        replay.baselines().forEach(baseline -> row(totals, baseline.name(), baseline.balance(), baseline.steps()));
        totals.withoutEmptyColumns().print(out);
        replay.notes().forEach(note -> out.println("Note: " + note));
        out.flush();
    }

    private static @Nullable String figure(@Nullable Double time, double balance, boolean timed) {
        return timed ? PlanTable.microseconds(time) : PlanTable.ratio(balance);
    }

    private static void row(Table table, String name, double balance, StepFigures steps) {
        table.row(
                name,
                PlanTable.microseconds(steps.time()),
                PlanTable.ratio(balance),
                PlanTable.optional(steps.stepBalance()),
                PlanTable.optional(steps.hops()));
    }
}
