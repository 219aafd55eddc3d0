package dev.ballast.cli;

import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.offline.Replay;
import dev.ballast.experts.offline.StepFigures;
import dev.ballast.experts.planner.Planner;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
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
        PlanOptions options = flags.options(null, null, null, false);
        RoutingSample sample = flags.sample(trace, options);
        Planner planner = new Planner(flags.threads);
        Replay replay;
        try (ProgressLine progress = output.progress("window")) {
            replay = sample == null
                    ? Replay.of(flags.loads(trace), window, flags.start(), options, planner, progress)
                    : Replay.ofRouting(sample, window, flags.start(), options, planner, progress);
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
        out.println("Balance on the next window, after each of " + Words.count(rounds.size(), "plan")
                + (rounds.size() > SHOWN_ROUNDS ? " (" + SHOWN_ROUNDS + " shown)" : ""));
        out.println();
        Table table = new Table("PLAN", "UNMOVED", "BALLAST", "MOVES");
        for (int index :
                PlanTable.sample(IntStream.range(0, rounds.size()).boxed().toList(), SHOWN_ROUNDS)) {
            Replay.Round round = rounds.get(index);
            table.row(
                    index + 1,
                    PlanTable.ratio(round.balanceUnmoved()),
                    PlanTable.ratio(round.balance()),
                    round.moves());
        }
        table.row("all", PlanTable.ratio(replay.balanceUnmoved()), PlanTable.ratio(replay.balance()), replay.moves());
        table.print(out);
        out.println();
        Table totals = new Table("UNDER " + replay.dispatch(), "BALANCE", "STEP BALANCE", "HOPS", "STEP COST");
        row(totals, "Ballast", replay.balance(), Objects.requireNonNull(replay.steps()));
        replay.baselines().forEach(baseline -> row(totals, baseline.name(), baseline.balance(), baseline.steps()));
        totals.withoutEmptyColumns().print(out);
    }

    private static void row(Table table, String name, double balance, StepFigures steps) {
        table.row(
                name,
                PlanTable.ratio(balance),
                PlanTable.ratio(steps.stepBalance()),
                PlanTable.optional(steps.hops()),
                PlanTable.ratio(steps.stepCost()));
    }
}
