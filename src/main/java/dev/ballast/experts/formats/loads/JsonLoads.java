package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Counts.Kind;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Loads in JSON: a bare array, a trace of named steps, or the files and replies of SGLang and FastDeploy. */
final class JsonLoads {
    private final JsonParser in;
    private final Allowance allowance;
    private final List<long[][]> steps = new ArrayList<>();
    private final List<String> otherFields = new ArrayList<>();
    private List<Integer> layerNumbers = List.of();
    private String source = "";
    private String engineMessage = "";

    private JsonLoads(JsonParser in, Allowance allowance) {
        this.in = in;
        this.allowance = allowance;
    }

    /** The parser stands on the value's first token. */
    static LoadTrace read(JsonParser in, Allowance allowance) {
        return new JsonLoads(in, allowance).trace();
    }

    private LoadTrace trace() {
        if (in.isExpectedStartArrayToken()) {
            return LoadTrace.of(counts("loads", Kind.COUNT));
        }
        Json.eachField(in, "loads that are not an array", this::field);
        if (source.isEmpty() && !engineMessage.isEmpty()) {
            throw Refusal.invalid("FastDeploy's reply holds no counts; it says '%s'", engineMessage);
        }
        if (source.isEmpty()) {
            throw Refusal.invalid(
                    "the JSON has %s; loads are a bare array, or under steps, counts, logical_count,"
                            + " tokens_per_expert_stats_list or data",
                    otherFields.isEmpty() ? "no fields" : "only the " + Words.naming("field", otherFields));
        }
        boolean fromEngine =
                List.of("logical_count", "tokens_per_expert_stats_list", "data").contains(source);
        return new LoadTrace(steps, layerNumbers, fromEngine ? LoadTrace.Origin.EVERY_LAYER : LoadTrace.Origin.UNKNOWN);
    }

    private void field(String name) {
        switch (name) {
            case "counts", "load", "loads" -> take(name, counts(name, Kind.COUNT));
            case "logical_count" -> take(name, withoutUnusedSteps(counts(name, Kind.COUNT)));
            case "tokens_per_expert_stats_list" -> take(name, fastDeployTotal(name));
            case "steps" -> take(name, namedSteps());
            case "layer_ids", "layerIds" -> layerNumbers = Json.layerNumbers(in, name);
            case "msg" -> engineMessage = in.hasToken(JsonToken.VALUE_STRING) ? in.getString() : "";
            case "data" -> {
                if (in.isExpectedStartObjectToken()) {
                    Json.eachField(in, name, this::field);
                } else if (in.isExpectedStartArrayToken()) {
                    take(name, fastDeployTotal(name));
                }
            }
            default -> otherFields.add(Counts.brief(name));
        }
    }

    private void take(String name, List<long[][]> found) {
        if (found.isEmpty()) {
            return;
        }
        if (!source.isEmpty()) {
            throw Refusal.invalid("the JSON has loads under both %s and %s; keep one", source, name);
        }
        source = name;
        steps.addAll(found);
    }

    private List<long[][]> counts(String place, Kind kind) {
        return Counts.readSteps(in, place, kind, allowance);
    }

    private List<long[][]> namedSteps() {
        List<long[][]> found = new ArrayList<>();
        if (!in.isExpectedStartArrayToken()) {
            return found;
        }
        Json.eachElement(in, "steps", index -> {
            String place = "steps[" + index + "]";
            if (in.isExpectedStartArrayToken()) {
                found.addAll(counts(place, Kind.COUNT));
            } else {
                Json.eachField(in, place, name -> {
                    if (name.equals("load")) {
                        found.addAll(counts(place + ".load", Kind.COUNT));
                    }
                });
            }
            if (found.size() != index + 1) {
                throw Refusal.invalid("%s must have one [layer][expert] matrix under load", place);
            }
        });
        return found;
    }

    /** SGLang dumps its whole buffer of steps, used or not. */
    static List<long[][]> withoutUnusedSteps(List<long[][]> steps) {
        List<long[][]> used = steps.stream().filter(JsonLoads::hasTokens).toList();
        return used.isEmpty() ? steps.subList(0, 1) : used;
    }

    private static boolean hasTokens(long[][] load) {
        return Arrays.stream(load).flatMapToLong(Arrays::stream).anyMatch(count -> count != 0);
    }

    /** FastDeploy's leading axis is its tensor-parallel ranks, and its int32 counters start at 1 and wrap. */
    private List<long[][]> fastDeployTotal(String place) {
        List<long[][]> ranks = counts(place, Kind.SIGNED_COUNT);
        for (long[][] rank : ranks) {
            for (long[] row : rank) {
                Arrays.setAll(row, expert -> unwrapped(row[expert], place));
            }
        }
        long[][] total = LoadTrace.of(ranks).total();
        // Rows whose counters never moved are idle, unless nothing has been counted at all.
        boolean counted = !Arrays.stream(total).allMatch(JsonLoads::isFlat);
        boolean leading = true;
        for (long[] row : total) {
            leading &= isFlat(row);
            if (counted && (leading || (isFlat(row) && row[0] <= ranks.size()))) {
                Arrays.fill(row, 0);
            }
        }
        return List.<long[][]>of(total);
    }

    private static boolean isFlat(long[] row) {
        return Arrays.stream(row).allMatch(count -> count == row[0]);
    }

    private static long unwrapped(long count, String place) {
        if (count < Integer.MIN_VALUE) {
            throw Kind.COUNT.refuse("a value in " + place, Long.toString(count));
        }
        return count < 0 ? Integer.toUnsignedLong((int) count) : count;
    }
}
