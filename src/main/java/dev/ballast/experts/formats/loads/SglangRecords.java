package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.containers.TorchFile;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** One rank's file from SGLang's recorder in its per_pass or per_token mode. It has a record for each pass, by slot. */
public final class SglangRecords {
    static final String PLACEMENT = "last_physical_to_logical_map";

    private final TorchFile file;
    private final List<?> records;
    private final int[][] placement;

    public SglangRecords(TorchFile file) {
        this.file = file;
        records = file.fields().get("records") instanceof List<?> list ? list : List.of();
        placement = Counts.expertNumbers(
                file.tensor(file.fields().get(PLACEMENT), PLACEMENT)
                        .matrix(PLACEMENT, Counts.Kind.EXPERT_ID, 0, new Allowance()),
                PLACEMENT);
    }

    public static boolean matches(TorchFile file) {
        return file.fields().get("records") instanceof List;
    }

    public int size() {
        return records.size();
    }

    /** [layer][slot] when the recording ended, which is all that the file says of it. */
    public int[][] placement() {
        return placement;
    }

    int experts() {
        return Arrays.stream(placement).flatMapToInt(Arrays::stream).max().orElseThrow() + 1;
    }

    /** A warning if the experts are not where SGLang puts them by itself, and so may have moved meanwhile. */
    public List<String> doubts() {
        int experts = experts();
        return Arrays.stream(placement)
                        .allMatch(row -> IntStream.range(0, row.length).allMatch(slot -> row[slot] == slot % experts))
                ? List.of()
                : List.of("SGLang recorded slots, which were read by its last placement; if it rebalanced during the"
                        + " recording, record again without --enable-eplb, or in the stat mode.");
    }

    public long pass(int index) {
        return record(index).get("forward_pass_id") instanceof Long id ? id : index;
    }

    public boolean has(int index, String field) {
        return record(index).containsKey(field);
    }

    public Tensor tensor(int index, String field) {
        return file.tensor(record(index).get(field), "records[" + index + "]." + field);
    }

    private Map<?, ?> record(int index) {
        return records.get(index) instanceof Map<?, ?> map ? map : Map.of();
    }
}
