package dev.ballast.experts.offline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.planner.Planner;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.jspecify.annotations.Nullable;

/** Any model's placement, written for one engine and planned from with no moves, comes out as it went in. */
class LayersRoundTripTest {
    private static final int EXPERTS = 8;
    private static final int RANKS = 4;
    private static final int SLOTS = 12;

    enum LoadForm {
        SGLANG,
        FASTDEPLOY,
        EVERY_LAYER,
        WITH_EXPERTS,
        NUMBERED,
        CSV_MATRIX,
        CSV_LIST
    }

    private record Case(ModelLayers layers, int pinned, int[][] placement, long[][] loads) {
        static Case of(long seed) {
            Random random = new Random(seed);
            int main = 1 + random.nextInt(8);
            int sure = random.nextInt(main);
            Set<Integer> dense = IntStream.range(0, main)
                    .filter(layer -> layer != sure && random.nextInt(4) == 0)
                    .boxed()
                    .collect(Collectors.toSet());
            int draft = random.nextInt(3);
            ModelLayers layers = new ModelLayers(main + draft, dense, draft);
            int[][] placement = new int[layers.count()][];
            long[][] loads = new long[layers.count()][EXPERTS];
            for (int layer = 0; layer < layers.count(); layer++) {
                List<Integer> names =
                        new ArrayList<>(IntStream.range(0, EXPERTS).boxed().toList());
                if (!dense.contains(layer)) {
                    Collections.shuffle(names, random);
                    loads[layer] =
                            layer < main ? random.longs(EXPERTS, 2000, 9000).toArray() : loads[layer];
                }
                placement[layer] = IntStream.range(0, SLOTS)
                        .map(slot -> names.get(slot % EXPERTS))
                        .toArray();
            }
            return new Case(layers, random.nextInt(3), placement, loads);
        }

        PlacementExport export(int[][] rows, int shared) {
            return new PlacementExport(layers, EXPERTS, RANKS, rows, loads, Instant.EPOCH, 0, shared);
        }

        byte[] write(PlacementFormat format) {
            return format.write(export(placement, pinned));
        }

        /** All that a file says, in a form that can be compared. */
        List<Object> facts(byte[] content) {
            PlacementFile file = PlacementFile.read(content);
            return List.of(
                    Arrays.deepToString(file.rowsFor(layers, EXPERTS)),
                    file.layerRows(),
                    file.layers(),
                    file.ranks(),
                    file.pinnedExperts());
        }

        List<Long> tokens(List<Integer> numbers) {
            return numbers.stream()
                    .map(layer -> Arrays.stream(loads[layer]).sum())
                    .toList();
        }

        String rows(List<Integer> numbers) {
            return numbers.stream()
                    .map(layer -> Arrays.toString(loads[layer]))
                    .toList()
                    .toString();
        }

        byte[] loads(LoadForm form) {
            List<Integer> moe = layers.withoutDraft().moe();
            String every = rows(
                    IntStream.range(0, layers.withoutDraft().count()).boxed().toList());
            String text = switch (form) {
                case SGLANG -> "{\"logical_count\": " + every + "}";
                case FASTDEPLOY -> new String(write(PlacementFormat.FASTDEPLOY), UTF_8);
                case EVERY_LAYER -> every;
                case WITH_EXPERTS -> rows(moe);
                case NUMBERED -> "{\"layer_ids\": " + moe + ", \"counts\": " + rows(moe) + "}";
                case CSV_MATRIX ->
                    moe.stream()
                            .map(layer ->
                                    layer + "," + Arrays.toString(loads[layer]).replaceAll("[\\[\\]]", ""))
                            .collect(Collectors.joining("\n", "layer,0,1,2,3,4,5,6,7\n", ""));
                case CSV_LIST ->
                    moe.stream()
                            .flatMap(layer -> IntStream.range(0, EXPERTS)
                                    .mapToObj(expert -> layer + "," + expert + "," + loads[layer][expert]))
                            .collect(Collectors.joining("\n", "layer,expert,count\n", ""));
            };
            return text.getBytes(UTF_8);
        }

        OfflinePlan plan(LoadForm form, PlacementFormat from, PlacementFormat to, @Nullable ModelConfig model) {
            PlanOptions options = PlanOptions.of(Map.of("ranks", RANKS, "slots", SLOTS, "maxMoves", 0));
            return new OfflinePlan(
                    PlanInput.of(
                            LoadFiles.read(loads(form)),
                            PlacementFile.read(write(from)),
                            options.forModel(model).forFormat(to)),
                    new Planner(1),
                    OfflinePlan.Progress.NONE);
        }
    }

    private static List<Long> plannedTokens(OfflinePlan plan) {
        return Arrays.stream(plan.rankLoadsAfter())
                .map(ranks -> Math.round(Arrays.stream(ranks).sum()))
                .toList();
    }

    @Property(seed = "19", tries = 1500)
    void withTheModelEveryLayerKeepsItsRowAndItsLoads(
            @ForAll long seed, @ForAll LoadForm form, @ForAll PlacementFormat from, @ForAll PlacementFormat to) {
        Case given = Case.of(seed);

        OfflinePlan plan = given.plan(
                form, from, to, new ModelConfig(given.layers, EXPERTS, 0, 0, given.pinned, 0, null, 0, 0, null));

        int[][] rows = given.placement.clone();
        if (!from.hasDraftRows()) {
            given.layers.drafts().forEach(layer -> rows[layer] = to.startUpRow(EXPERTS, RANKS, SLOTS));
        }
        boolean keepsPinned = from == PlacementFormat.JSON || from == PlacementFormat.VLLM_ASCEND;
        assertThat(given.facts(plan.export(to, Instant.EPOCH).content()))
                .as("%s, from %s and %s to %s", given.layers, form, from, to)
                .isEqualTo(given.facts(to.write(given.export(rows, keepsPinned ? given.pinned : 0))));
        assertThat(plannedTokens(plan)).isEqualTo(given.tokens(plan.report().layerIds()));
    }

    @Property(seed = "20", tries = 1500)
    void withoutItAFileComesBackUnchangedOrIsRefused(
            @ForAll long seed, @ForAll LoadForm form, @ForAll PlacementFormat format) {
        Case given = Case.of(seed);
        String about = given.layers + ", " + form + ", " + format;
        OfflinePlan plan;
        try {
            plan = given.plan(form, format, format, null);
        } catch (Refusal refused) {
            assertThat(format).as("%s: %s", about, refused.getMessage()).isNotEqualTo(PlacementFormat.JSON);
            assertThat(refused).as(about).hasMessageContaining("give the model");
            return;
        }

        assertThat(given.facts(plan.export(format, Instant.EPOCH).content()))
                .as(about)
                .isEqualTo(given.facts(given.write(format)));
        if (!plannedTokens(plan).equals(given.tokens(plan.report().layerIds()))) {
            assertThat(form)
                    .as("only loads without numbers can be misplaced: " + about)
                    .isEqualTo(LoadForm.WITH_EXPERTS);
        }
    }
}
