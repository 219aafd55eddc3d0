package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import tools.jackson.core.JsonGenerator;

/** Writes a placement as each engine wants it, with that engine's idea of which layers have rows. */
final class PlacementWriters {
    /** Where FastDeploy keeps the file, which names itself. */
    private static final String FASTDEPLOY_PATH = "/tmp/redundant_expert_meta/rearrange-experts.json";

    private PlacementWriters() {}

    static byte[] json(PlacementExport export) {
        return Json.object(out -> {
            out.writeNumberProperty("layers", export.layers().count());
            Json.writeNumbers(out, "denseLayers", export.layers().dense());
            Json.writeNumbers(out, "draftLayers", export.layers().drafts());
            out.writeNumberProperty("pinnedExperts", export.pinnedExperts());
            out.writeNumberProperty("experts", export.experts());
            out.writeNumberProperty("ranks", export.ranks());
            out.writeNumberProperty("slots", export.slots());
            Json.writeMatrix(out.writeName("placement"), export.placement());
        });
    }

    /** SGLang takes no other key. It has no mark for a dead rank, and sends tokens to any rank that holds an expert. */
    static byte[] sglang(PlacementExport export) {
        requireFullSlots(export, "SGLang");
        return Json.object(out -> Json.writeMatrix(out.writeName("physical_to_logical_map"), everyLayer(export)));
    }

    static byte[] vllmAscend(PlacementExport export) {
        requireFullSlots(export, "vllm-ascend");
        List<Integer> moe = export.layers().moe();
        return Json.object(out -> {
            out.writeNumberProperty("moe_layer_count", moe.size());
            out.writeArrayPropertyStart("layer_list");
            for (int position = 0; position < moe.size(); position++) {
                out.writeStartObject();
                out.writeNumberProperty("layer_id", position);
                out.writeNumberProperty("device_count", export.ranks());
                writeDevices(out, export, moe.get(position));
                out.writeEndObject();
            }
            out.writeEndArray();
        });
    }

    private static void writeDevices(JsonGenerator out, PlacementExport export, int layer) {
        int size = export.slotsPerRank();
        out.writeArrayPropertyStart("device_list");
        for (int rank = 0; rank < export.ranks(); rank++) {
            int[] held = Arrays.copyOfRange(export.placement()[layer], rank * size, (rank + 1) * size);
            if (Arrays.stream(held).distinct().count() < size) {
                throw Refusal.invalid(
                        "rank %d holds an expert twice in layer %d, which vllm-ascend cannot load; re-plan first",
                        rank, layer);
            }
            out.writeStartObject();
            out.writeNumberProperty("device_id", rank);
            int[] withShared = Arrays.copyOf(held, export.pinnedExperts() > 0 ? size + 1 : size);
            Arrays.fill(
                    withShared, size, withShared.length, export.experts() + rank % Math.max(1, export.pinnedExperts()));
            out.writeName("device_expert").writeArray(withShared, 0, withShared.length);
            out.writeEndObject();
        }
        out.writeEndArray();
    }

    static byte[] trtllm(PlacementExport export) {
        requireFullSlots(export, "TensorRT-LLM");
        StringBuilder yaml = new StringBuilder("num_slots: " + export.slots() + "\n");
        yaml.append("layer_updates_per_iter: 0\ninitial_global_assignments:\n");
        for (int layer : export.layers().moe()) {
            yaml.append("  ")
                    .append(layer)
                    .append(": ")
                    .append(Arrays.toString(export.placement()[layer]))
                    .append('\n');
        }
        return yaml.toString().getBytes(StandardCharsets.UTF_8);
    }

    static byte[] fastDeploy(PlacementExport export) {
        requireFullSlots(export, "FastDeploy");
        int[][] rows = everyLayer(export);
        int[][] copies = new int[rows.length][export.experts()];
        int mostCopies = 0;
        for (int layer = 0; layer < rows.length; layer++) {
            for (int expert : rows[layer]) {
                mostCopies = Math.max(mostCopies, ++copies[layer][expert]);
            }
        }
        int width = mostCopies;
        new Allowance().takeRows((long) rows.length * export.experts(), width, "FastDeploy's padded table of slots");
        return Json.object(out -> {
            out.writeNumberProperty(
                    "update_timestamp", BigDecimal.valueOf(export.at().toEpochMilli(), 3));
            out.writeArrayPropertyStart("tokens_per_expert_stats_list");
            for (long[] counts : Arrays.copyOf(export.loads(), rows.length)) {
                out.writeArray(counts, 0, counts.length);
            }
            out.writeEndArray();
            Json.writeMatrix(out.writeName("ep_rank_to_expert_id_list"), rows);
            out.writeArrayPropertyStart("expert_id_to_ep_rank_array");
            for (int[] row : rows) {
                Json.writeMatrix(out, paddedSlots(row, export.experts(), width));
            }
            out.writeEndArray();
            Json.writeMatrix(out.writeName("expert_in_rank_num_list"), copies);
            out.writeNumberProperty("cost_milliseconds", export.planningMillis());
            out.writeStringProperty("meta_file_name", FASTDEPLOY_PATH);
        });
    }

    private static int[][] paddedSlots(int[] row, int experts, int width) {
        int[][] slots = new int[experts][width];
        int[] found = new int[experts];
        for (int[] padding : slots) {
            Arrays.fill(padding, -1);
        }
        for (int slot = 0; slot < row.length; slot++) {
            slots[row[slot]][found[row[slot]]++] = slot;
        }
        return slots;
    }

    /** No row for a draft layer. A dense layer needs a valid one, and gets the start-up layout if its own is not. */
    static int[][] everyLayer(PlacementExport export) {
        int[][] rows =
                Arrays.copyOf(export.placement(), export.layers().withoutDraft().count());
        for (int layer : export.layers().dense()) {
            int[] held = Arrays.stream(rows[layer]).distinct().sorted().toArray();
            if (!Arrays.equals(held, IntStream.range(0, export.experts()).toArray())) {
                rows[layer] = PlacementFormat.SGLANG.startUpRow(export.experts(), export.ranks(), export.slots());
            }
        }
        return rows;
    }

    static void requireFullSlots(PlacementExport export, String engine) {
        Set<Integer> ranks = new TreeSet<>();
        for (int layer : export.layers().moe()) {
            for (int slot = 0; slot < export.slots(); slot++) {
                if (export.placement()[layer][slot] < 0) {
                    ranks.add(slot / export.slotsPerRank());
                }
            }
        }
        if (!ranks.isEmpty()) {
            throw Refusal.invalid(
                    "%s's file cannot say that slots are empty, as they are on %s; plan for the ranks that are left",
                    engine, Words.naming("rank", ranks));
        }
    }
}
