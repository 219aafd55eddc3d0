package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Answers how many slots to give a layer, by fresh plans for the fewest that hold the model and for several more. */
final class SlotSizing {
    /** The slots that are added to each rank. */
    private static final int[] MORE_SLOTS = {0, 1, 2, 3, 4, 6, 8};

    /** The model of time misses the measurements by about this much, so a smaller gain is none. */
    private static final double LEAST_GAIN = 0.02;

    /** Where a rank's memory is unknown, it is taken to be so many times its experts with no spare slot. */
    private static final int MEMORY_OVER_EXPERTS = 5;

    /** The rest of a rank's memory goes to the other weights and the KV cache. */
    private static final double MOST_FOR_EXPERTS = 0.8;

    private final PlanInput input;
    private final List<Sizing> rows = new ArrayList<>();

    SlotSizing(PlanInput input, TrialPlans trials, Planner planner) {
        this.input = input;
        for (int slots : choices(input)) {
            Plan trial = needsTrials(input) ? trials.fresh(slots) : null;
            StepFigures figures = trial == null ? new StepFigures(null, null, null) : trials.estimate(trial);
            Recording sums =
                    new Recording.Counted(List.<long[][]>of(input.recording().total()));
            Plan balanced = trial != null && input.costs() != null
                    ? trial
                    : planner.plan(input.request(input.shape(input.shape().layers(), slots), sums));
            rows.add(new Sizing(
                    slots,
                    balanced.balance(),
                    figures.stepBalance(),
                    figures.time(),
                    bytesPerRank(slots),
                    flag(slots)));
        }
    }

    /** Balance on one matrix of counts is planned for all layers in no time. */
    static boolean needsTrials(PlanInput input) {
        return input.costs() != null || input.recording().steps() > 1;
    }

    /** The numbers of slots to try, in rising order. */
    static List<Integer> choices(PlanInput input) {
        Shape shape = input.shape();
        long alive = shape.ranks()
                - input.options().dead().stream()
                        .filter(rank -> rank < shape.ranks())
                        .count();
        int fewest = (int) ((shape.experts() + alive - 1) / alive);
        return IntStream.concat(
                        IntStream.of(MORE_SLOTS).map(more -> fewest + more),
                        IntStream.of(shape.slotsPerRank(), shape.slotsPerRank() + 1))
                .distinct()
                .sorted()
                .mapToObj(size -> size * shape.ranks())
                .filter(slots -> isPossible(input, slots))
                .toList();
    }

    private static boolean isPossible(PlanInput input, int slots) {
        try {
            return input.shape(input.shape().layers(), slots).slots() == slots;
        } catch (Refusal impossible) {
            return false;
        }
    }

    List<Sizing> rows() {
        return List.copyOf(rows);
    }

    /** Spare slots take memory from the KV cache, so each percent of a rank's memory must save a percent of the time. */
    Sizing recommended() {
        Sizing fewest = rows.get(0);
        return rows.stream()
                .filter(row -> fits(row) && gain(cost(fewest), row) >= LEAST_GAIN)
                .filter(row -> gain(cost(fewest), row) > memoryShare(row) - memoryShare(fewest))
                .max(Comparator.comparingDouble(row -> gain(cost(fewest), row) - memoryShare(row)))
                .orElse(fewest);
    }

    String advice() {
        Sizing fewest = rows.get(0);
        Sizing best = recommended();
        Scorer off =
                Scorer.of(input.scoring(input.shape(), input.recording()), Baselines.unbalanced(input.shape()), null);
        StepFigures figures = StepFigures.of(off);
        double unbalanced = cost(new Sizing(
                0, off.balance(), best.stepBalance() == null ? null : figures.stepBalance(), figures.time(), null, ""));
        String measure = best.time() == null ? "the busiest rank's load" : "a layer's time";
        List<String> sentences = new ArrayList<>();
        if (gain(unbalanced, best) < LEAST_GAIN) {
            sentences.add(
                    "Neither balancing nor spare slots pay here: they change %s by %s. Leave the engine's balancer off."
                            .formatted(measure, percent(-gain(unbalanced, best), "%+.1f%%")));
        } else {
            sentences.add("Use %d slots, which lower %s by %s against no balancing."
                    .formatted(best.slots(), measure, percent(gain(unbalanced, best), "%.0f%%")));
            sentences.add(
                    best.equals(fewest)
                            ? "Spare slots do not pay for their memory."
                            : "The spare ones gain %s, and more would not pay for their memory."
                                    .formatted(percent(gain(cost(fewest), best), "%.0f%%")));
        }
        if (!fits(best)) {
            sentences.add("Even these leave little of a rank's memory for anything else; use more ranks.");
        }
        if (best.time() == null) {
            sentences.add(
                    "This goes by tokens alone. In decode a spare copy costs a read of its weights, so give the hardware to size by time.");
        }
        return String.join(" ", sentences);
    }

    /** The best measure of a step that there is; less is better. */
    private static double cost(Sizing row) {
        Double time = row.time();
        return time != null ? time : 1 / Objects.requireNonNullElse(row.stepBalance(), row.balance());
    }

    private static double gain(double before, Sizing row) {
        return 1 - cost(row) / before;
    }

    private double memoryShare(Sizing row) {
        Long memory = input.memoryBytes();
        Long bytes = row.bytesPerRank();
        return memory == null || bytes == null
                ? (double) row.slots() / rows.get(0).slots() / MEMORY_OVER_EXPERTS
                : (double) bytes / memory;
    }

    private boolean fits(Sizing row) {
        return input.memoryBytes() == null || memoryShare(row) <= MOST_FOR_EXPERTS;
    }

    private @Nullable Long bytesPerRank(int slots) {
        Long expert = input.options().expertBytes();
        return expert == null
                ? null
                : expert * (slots / input.shape().ranks()) * input.shape().layers();
    }

    private String flag(int slots) {
        int spare = slots - input.shape().experts();
        String vllm = "vLLM: --eplb-config.num_redundant_experts " + spare;
        String sglang = "SGLang: --ep-num-redundant-experts " + spare;
        String ascend = "vllm-ascend: --additional-config.eplb_config.num_redundant_experts " + spare;
        return switch (input.engine()) {
            case VLLM -> vllm;
            case SGLANG -> sglang;
            case VLLM_ASCEND -> ascend;
            case TRTLLM -> "TensorRT-LLM: num_slots: " + slots;
            case FASTDEPLOY -> "FastDeploy: --eplb-config '{\"redundant_experts_num\": " + spare + "}'";
            case JSON ->
                switch (input.dispatch()) {
                    case HASH -> vllm;
                    case NEAREST, RANDOM -> sglang;
                    case MODULO -> ascend;
                    case EVEN, TABLE -> vllm + "; " + sglang;
                };
        };
    }

    private static String percent(double part, String format) {
        return String.format(Locale.ROOT, format, 100 * part);
    }
}
