package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The placement files that Ballast writes. */
public enum PlacementFormat {
    JSON("application/json", "placement.json"),
    VLLM("application/zip", "initial-placement.npz"),
    SGLANG("application/json", "expert-location.json"),
    VLLM_ASCEND("application/json", "expert-map.json"),
    TRTLLM("application/yaml", "moe-load-balancer.yaml"),
    FASTDEPLOY("application/json", "rearrange-experts.json");

    private final String mediaType;
    private final String fileName;

    PlacementFormat(String mediaType, String fileName) {
        this.mediaType = mediaType;
        this.fileName = fileName;
    }

    public static PlacementFormat parse(String name) {
        for (PlacementFormat format : values()) {
            if (format.label().equalsIgnoreCase(name) || format.name().equalsIgnoreCase(name)) {
                return format;
            }
        }
        throw Refusal.invalid(
                "'%s' is not a placement format; there are %s",
                Counts.brief(name),
                Words.list(Arrays.stream(values()).map(PlacementFormat::label).toList()));
    }

    /** The name that users write, such as vllm-ascend. */
    public String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** How this format's engine picks among an expert's copies, unless it is told otherwise. */
    public Dispatch dispatch() {
        return switch (this) {
            case VLLM -> Dispatch.HASH;
            case SGLANG -> Dispatch.NEAREST;
            case VLLM_ASCEND -> Dispatch.MODULO;
            case JSON, TRTLLM, FASTDEPLOY -> Dispatch.EVEN;
        };
    }

    public String mediaType() {
        return mediaType;
    }

    public String fileName() {
        return fileName;
    }

    /** Whether the file has rows for a model's draft layers. */
    public boolean hasDraftRows() {
        return this != SGLANG && this != FASTDEPLOY;
    }

    /** The expert in each slot when this format's engine starts with no file. */
    public int[] startUpRow(int experts, int ranks, int slots) {
        int size = slots / ranks;
        // vllm-ascend and TensorRT-LLM give each rank a block of its own, and then the experts that follow it.
        IntUnaryOperator firstOfRank = switch (this) {
            case VLLM_ASCEND -> rank -> rank * (experts / ranks) + Math.min(rank, experts % ranks);
            case TRTLLM -> rank -> rank * experts / ranks;
            case JSON, VLLM, SGLANG, FASTDEPLOY -> rank -> rank * size;
        };
        return IntStream.range(0, slots)
                .map(slot -> (firstOfRank.applyAsInt(slot / size) + slot % size) % experts)
                .toArray();
    }

    public byte[] write(PlacementExport export) {
        return switch (this) {
            case JSON -> PlacementWriters.json(export);
            case VLLM -> VllmPlacements.write(export);
            case SGLANG -> PlacementWriters.sglang(export);
            case VLLM_ASCEND -> PlacementWriters.vllmAscend(export);
            case TRTLLM -> PlacementWriters.trtllm(export);
            case FASTDEPLOY -> PlacementWriters.fastDeploy(export);
        };
    }
}
