package dev.ballast.experts.formats;

import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Reads costs that a user has measured. A field that is misspelt or missing is refused, and never taken for 0. */
public final class CostFiles {
    private static final List<String> TIMES = List.of(
            "expertRead",
            "expertPick",
            "computeFixed",
            "networkToken",
            "linkToken",
            "exchangeFixed",
            "expertTransfer",
            "stall");

    private final Map<String, Double> times = new HashMap<>();
    private @Nullable Exchange exchange;

    private CostFiles() {}

    /** A refusal starts with the path. */
    public static Costs read(Path file) {
        return Inputs.named(file.toString(), () -> read(Inputs.bytes(file)));
    }

    public static Costs read(byte[] content) {
        byte[] text = Inputs.utf8(content);
        if (!Inputs.isJson(text)) {
            throw Refusal.invalid("this is not JSON; costs are an object with exchange, %s", Words.list(TIMES));
        }
        return Json.read(text, CostFiles::read);
    }

    /** Reads costs as one value of a larger document. The parser stands on its first token. */
    public static Costs read(JsonParser in) {
        CostFiles file = new CostFiles();
        Json.eachField(in, "the costs", name -> file.field(name, in));
        return file.costs();
    }

    private void field(String name, JsonParser in) {
        if (name.equals("exchange")) {
            exchange = Arrays.stream(Exchange.values())
                    .filter(unit -> unit.name().equalsIgnoreCase(in.getString().strip()))
                    .findFirst()
                    .orElseThrow(() ->
                            Refusal.invalid("exchange is %s; it must be NONE, PICK, RANK or NODE", Json.found(in)));
        } else if (!TIMES.contains(name)) {
            throw Refusal.invalid("'%s' is not a cost; there are exchange, %s", Counts.brief(name), Words.list(TIMES));
        } else if (!in.hasToken(JsonToken.VALUE_NULL)) {
            times.put(
                    name,
                    Json.decimal(in)
                            .orElseThrow(() -> Refusal.invalid(
                                    "%s is %s; it must be a number of microseconds", name, Json.found(in))));
        }
    }

    private Costs costs() {
        if (exchange == null) {
            throw Refusal.invalid("the costs have no exchange; give NONE, PICK, RANK or NODE");
        }
        // No token is charged for where no byte depends on the placement.
        if (exchange == Exchange.NONE) {
            times.putIfAbsent("networkToken", 0.0);
            times.putIfAbsent("linkToken", 0.0);
        }
        return new Costs(
                exchange,
                required("expertRead"),
                required("expertPick"),
                required("computeFixed"),
                required("networkToken"),
                required("linkToken"),
                required("exchangeFixed"),
                times.get("expertTransfer"),
                times.get("stall"));
    }

    private double required(String name) {
        Double time = times.get(name);
        if (time == null) {
            throw Refusal.invalid("the costs have no %s; give it in microseconds, or 0", name);
        }
        return time;
    }
}
