package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementFile.Extras;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Placements in JSON: a bare array, or the files of Ballast, SGLang, vllm-ascend and FastDeploy. */
final class JsonPlacements {
    private final JsonParser in;
    private final Allowance allowance = new Allowance();
    private final List<int[]> rows = new ArrayList<>();
    private List<long[][]> table = List.of();
    private List<Integer> layerNumbers = List.of();
    private List<Integer> denseLayers = List.of();
    private List<Integer> draftLayers = List.of();
    private boolean statesDraftLayers;
    private Convention convention = Convention.UNKNOWN;
    private int ranks;
    private int pinnedExperts;

    private JsonPlacements(JsonParser in) {
        this.in = in;
    }

    static PlacementFile read(JsonParser in) {
        return new JsonPlacements(in).placement();
    }

    private PlacementFile placement() {
        if (in.isExpectedStartArrayToken()) {
            return new PlacementFile(matrix("placement"), List.of(), convention, 0, Extras.NONE);
        }
        Json.eachField(in, "a placement that is not an array", this::field);
        if (rows.isEmpty()) {
            throw Refusal.invalid("the JSON has no placement; that is a bare array, or under placement,"
                    + " physical_to_logical_map, layer_list or ep_rank_to_expert_id_list");
        }
        if (layerNumbers.isEmpty() && denseLayers.isEmpty() && !statesDraftLayers) {
            return new PlacementFile(
                    rows.toArray(int[][]::new),
                    List.of(),
                    convention,
                    ranks,
                    new Extras(
                            null,
                            pinnedExperts,
                            tables(IntStream.range(0, rows.size()).boxed().toList())));
        }
        List<Integer> numbers =
                layerNumbers.isEmpty() ? IntStream.range(0, rows.size()).boxed().toList() : layerNumbers;
        if (numbers.size() != rows.size() || Set.copyOf(numbers).size() != rows.size()) {
            throw Refusal.invalid("the placement has %d rows, but numbers them %s", rows.size(), Words.list(numbers));
        }
        List<Integer> moe = numbers.stream()
                .filter(layer -> !denseLayers.contains(layer))
                .sorted()
                .toList();
        int count = Stream.concat(numbers.stream(), denseLayers.stream())
                        .max(Integer::compare)
                        .orElseThrow()
                + 1;
        ModelLayers model = statesDraftLayers ? ModelLayers.withMoe(count, moe).withDraft(draftLayers) : null;
        return new PlacementFile(
                moe.stream().map(layer -> rows.get(numbers.indexOf(layer))).toArray(int[][]::new),
                moe,
                Convention.UNKNOWN,
                ranks,
                new Extras(model, pinnedExperts, tables(numbers)));
    }

    private Map<Integer, int[][]> tables(List<Integer> numbers) {
        if (!table.isEmpty() && table.size() != rows.size()) {
            throw Refusal.invalid(
                    "the table has %d layers, but the placement has %d; a table is [layer][sender][expert]",
                    table.size(), rows.size());
        }
        return IntStream.range(0, table.size())
                .boxed()
                .collect(Collectors.toMap(
                        numbers::get, row -> Counts.expertNumbers(table.get(row), "table[" + row + "]")));
    }

    private void field(String name) {
        switch (name) {
            case "placement", "physical_to_logical_map", "ep_rank_to_expert_id_list" -> {
                requireFirst(name);
                convention = name.equals("placement") ? Convention.UNKNOWN : Convention.EVERY_LAYER;
                rows.addAll(Arrays.asList(matrix(name)));
            }
            case "layer_list" -> {
                requireFirst(name);
                convention = Convention.WITH_EXPERTS;
                Json.eachElement(in, name, layer -> ascendLayer(name + "[" + layer + "]"));
            }
            case "table" ->
                table = in.hasToken(JsonToken.VALUE_NULL)
                        ? List.of()
                        : Counts.readSteps(in, name, Counts.Kind.EXPERT_ID, allowance);
            case "ranks" -> ranks = Json.number(in, name, Allowance.COLUMNS);
            case "layerIds" -> layerNumbers = Json.layerNumbers(in, name);
            case "denseLayers" -> denseLayers = Json.layerNumbers(in, name);
            case "draftLayers" -> {
                statesDraftLayers = true;
                draftLayers = Json.layerNumbers(in, name);
            }
            case "pinnedExperts" -> pinnedExperts = Json.number(in, name, Allowance.COLUMNS);
            case "data" -> {
                if (in.isExpectedStartObjectToken()) {
                    Json.eachField(in, name, this::field);
                }
            }
            default -> {}
        }
    }

    private void requireFirst(String name) {
        if (!rows.isEmpty()) {
            throw Refusal.invalid("the JSON has a second placement under %s; keep one", name);
        }
    }

    /** Goes by position and ignores the ids, as vllm-ascend does. */
    private void ascendLayer(String place) {
        List<int[]> devices = new ArrayList<>();
        Json.eachField(in, place, name -> {
            if (name.equals("device_list")) {
                Json.eachElement(
                        in, place + "." + name, rank -> devices.add(device(place + ".device_list[" + rank + "]")));
            }
        });
        if (devices.isEmpty()
                || (!rows.isEmpty() && devices.size() != ranks)
                || devices.stream().anyMatch(held -> held.length != devices.get(0).length)) {
            throw Refusal.invalid("%s must list as many devices as the other layers, each with as many experts", place);
        }
        ranks = devices.size();
        rows.add(devices.stream().flatMapToInt(Arrays::stream).toArray());
    }

    private int[] device(String place) {
        List<int[]> held = new ArrayList<>();
        Json.eachField(in, place, name -> {
            if (name.equals("device_expert")) {
                held.addAll(Arrays.asList(matrix(place + "." + name)));
            }
        });
        if (held.size() != 1) {
            throw Refusal.invalid("%s must have one list of experts under device_expert", place);
        }
        return held.get(0);
    }

    private int[][] matrix(String place) {
        List<long[][]> values = Counts.readSteps(in, place, Counts.Kind.EXPERT_ID, allowance);
        if (values.size() > 1) {
            throw Refusal.invalid("%s has three axes; a placement is [layer][slot]", place);
        }
        return Counts.expertNumbers(values.get(0), place);
    }
}
