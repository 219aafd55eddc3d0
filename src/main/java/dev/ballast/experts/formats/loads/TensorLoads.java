package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.containers.TorchFile;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the loads among the tensors of SGLang's dumps and TensorRT-LLM's statistics. */
final class TensorLoads {
    private static final String LOGICAL_COUNT = "logical_count";
    private static final String SLOT_COUNT = "global_physical_count";
    private static final Pattern ITERATION_AND_LAYER = Pattern.compile("(\\d{1,18})_(\\d{1,9})");

    private TensorLoads() {}

    static void addTorch(TorchFile file, TraceBuilder tally, Allowance allowance) {
        Map<?, ?> fields = file.fields();
        if (fields.containsKey(LOGICAL_COUNT)) {
            Tensor counts = file.tensor(fields.get(LOGICAL_COUNT), LOGICAL_COUNT);
            List<long[][]> buffer = counts.steps(LOGICAL_COUNT, allowance);
            List<long[][]> steps = JsonLoads.withoutUnusedSteps(buffer);
            if (steps.size() > 1 && steps.size() == buffer.size()) {
                tally.note(
                        "SGLang's buffer of steps is full, so it may have wrapped; a plan is the same in any order, but"
                                + " a replay then meets the newest steps first.");
            }
            tally.append(new LoadTrace(steps, List.of(), LoadTrace.Origin.EVERY_LAYER));
        } else if (SglangRecords.matches(file)) {
            tally.countRankFile(Convention.EVERY_LAYER);
            addPasses(new SglangRecords(file), tally);
        } else if (fields.isEmpty()) {
            tally.append(LoadTrace.of(file.tensor(file.root(), "what was saved").steps("the tensor", allowance)));
        } else {
            throw Refusal.invalid(
                    "the .pt file has only the %s; loads are a bare tensor, or under logical_count or records",
                    file.fieldsInWords());
        }
    }

    private static void addPasses(SglangRecords records, TraceBuilder tally) {
        Allowance scratch = new Allowance();
        int[][] placement = records.placement();
        int experts = records.experts();
        records.doubts().forEach(tally::note);
        for (int index = 0; index < records.size(); index++) {
            String place = "records[" + index + "]." + SLOT_COUNT;
            long[][] bySlot = records.tensor(index, SLOT_COUNT).matrix(place, Counts.Kind.COUNT, 0, scratch);
            if (bySlot.length != placement.length || bySlot[0].length != placement[0].length) {
                throw Refusal.invalid("%s and %s differ in shape", place, SglangRecords.PLACEMENT);
            }
            for (int layer = 0; layer < bySlot.length; layer++) {
                long[] counts = tally.row(records.pass(index), layer, experts);
                for (int slot = 0; slot < bySlot[layer].length; slot++) {
                    int expert = placement[layer][slot];
                    counts[expert] = LoadTrace.add(counts[expert], bySlot[layer][slot]);
                }
            }
        }
    }

    static void addSafetensors(Map<String, Tensor> tensors, TraceBuilder tally, Allowance allowance) {
        if (tensors.keySet().stream().anyMatch(ITERATION_AND_LAYER.asMatchPredicate())) {
            tally.countRankFile(Convention.UNKNOWN);
        }
        tensors.forEach((name, tensor) -> {
            String place = "tensor " + Counts.brief(name);
            Matcher numbers = ITERATION_AND_LAYER.matcher(name);
            if (numbers.matches() && tensor.shape().length == 1) {
                long[] counts = tensor.steps(place, new Allowance()).get(0)[0];
                tally.add(Long.parseLong(numbers.group(1)), Integer.parseInt(numbers.group(2)), counts, place);
            } else if (tensors.size() == 1) {
                tally.append(LoadTrace.of(tensor.steps(place, allowance)));
            } else {
                throw Refusal.invalid(
                        "%s is not a vector named <iteration>_<layer>, as TensorRT-LLM writes, nor the only tensor",
                        place);
            }
        });
    }
}
