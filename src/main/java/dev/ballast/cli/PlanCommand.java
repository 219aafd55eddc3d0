package dev.ballast.cli;

import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.experts.offline.PlanInput;
import dev.ballast.experts.planner.Planner;
import dev.ballast.platform.Refusal;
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
        modelTransformer = OptionFlags.class,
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
                    "table, json, vllm, sglang, vllm-ascend, trtllm or fastdeploy. By default, table on a terminal and json elsewhere.")
    private @Nullable String format;

    @Option(names = "--move-curve", description = "Show balance against moves in the table. JSON always has it.")
    private boolean moveCurve;

    @Override
    public Integer call() throws IOException {
        Output output = new Output(spec.commandLine(), flags.output);
        boolean tableOnly = output.wantsTable(format);
        PlacementFormat wanted = format == null || tableOnly ? PlacementFormat.JSON : PlacementFormat.parse(format);
        if (wanted == PlacementFormat.VLLM && flags.output == null) {
            throw Refusal.invalid("vLLM's file is not text; give -o %s", wanted.fileName());
        }
        PlanInput input = flags.input(loads, flags.options(spec).forFormat(wanted));
        OfflinePlan plan;
        try (ProgressLine progress = output.progress("layer")) {
            plan = new OfflinePlan(input, new Planner(flags.threads), progress);
        }
        PlanTable table = new PlanTable(plan.report(), moveCurve);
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
