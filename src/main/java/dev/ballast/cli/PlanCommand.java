package dev.ballast.cli;

import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Planner;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Plans one placement from a file of loads. */
@Command(
        name = "plan",
        description = "Plan where experts go, from a file of their loads or of single tokens' routing.",
        sortOptions = false,
        sortSynopsis = false)
final class PlanCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "LOADS",
            arity = "0..1",
            description = "JSON, CSV, .pt, .npy, safetensors, a folder or zip of them, or - for standard input.")
    private @Nullable Path loads;

    @Mixin
    private PlanningFlags flags;

    @Option(
            names = "--format",
            paramLabel = "F",
            description =
                    "table, json, sglang, vllm-ascend, trtllm or fastdeploy. By default, table on a terminal and json elsewhere.")
    private @Nullable String format;

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            description = "With --from: replan (the best within the budget), priced (only moves that pay) or fresh.")
    private @Nullable Mode mode;

    @Option(names = "--dead-ranks", paramLabel = "LIST", description = "Ranks to plan around, such as 3,8-11.")
    private @Nullable String deadRanks;

    @Option(names = "--expert-bytes", paramLabel = "B", description = "One expert's size, to report the bytes to move.")
    private @Nullable Long expertBytes;

    @Option(names = "--move-curve", description = "Show balance against moves in the table. JSON always has it.")
    private boolean moveCurve;

    @Option(
            names = {"--sizing", "--spare-slot-curve"},
            description = "Report what other numbers of slots would buy and take.")
    private boolean spareSlotCurve;

    @Override
    public Integer call() throws IOException {
        Output output = new Output(spec.commandLine(), flags.output);
        boolean tableOnly = output.wantsTable(format);
        PlacementFormat wanted = format == null || tableOnly ? PlacementFormat.JSON : PlacementFormat.parse(format);
        PlanOptions options =
                flags.options(mode, deadRanks, expertBytes, spareSlotCurve).forFormat(wanted);
        RoutingSample sample = flags.sample(loads, options);
        Planner planner = new Planner(flags.threads);
        OfflinePlan plan;
        try (ProgressLine progress = output.progress("layer")) {
            plan = sample == null
                    ? new OfflinePlan(flags.loads(loads), flags.start(), options, planner, progress)
                    : OfflinePlan.ofRouting(sample, flags.start(), options, planner, progress);
        }
        PlanTable table = new PlanTable(plan.report(), flags.nodes > 1, moveCurve);
        if (tableOnly) {
            output.table(table::print);
        } else {
            OfflinePlan.Export export = plan.export(wanted, Instant.now());
            if (!output.result(export.content(), table::print) && wanted != PlacementFormat.JSON) {
                table.notes().forEach(output::note);
            }
            export.notes().forEach(output::note);
        }
        return ExitCode.OK;
    }
}
