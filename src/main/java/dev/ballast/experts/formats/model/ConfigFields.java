package dev.ballast.experts.formats.model;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** The fields of a config.json as its language model sees them, however deep a multimodal model keeps that one. */
final class ConfigFields {
    private static final int MOST_FIELDS = 100_000;

    /** These have an entry for every quantized tensor. */
    private static final Set<String> SKIPPED = Set.of("quantized_layers", "layer_quant_config");

    /** Parts beside the language model, which may have layers and experts of their own. */
    private static final Pattern OTHER_PART = Pattern.compile("vision|visual|audio|speech|talker|draft|mtp|encoder");

    private static final Pattern LANGUAGE_PART = Pattern.compile(".*(text|llm|language)\\w*\\.");

    /** Where some families keep the fields of their feed-forward layers. */
    private static final List<String> SUBSECTIONS = List.of("", "ffn_config.", "moe.");

    /** Each field that is not null, by its dotted path, as a list of texts. */
    private final Map<String, List<String>> fields = new TreeMap<>();

    /** The prefixes under which a name is looked up, in order. */
    private final List<String> sections;

    /** The language model is the part that has one of {@code layerNames} and, if any part does, {@code expertNames}. */
    ConfigFields(JsonParser in, List<String> layerNames, List<String> expertNames) {
        gather(in, "");
        sections = visibleFrom(fields.keySet().stream()
                .filter(path -> layerNames.contains(path.substring(parent(path).length())))
                .map(ConfigFields::parent)
                .filter(part -> !OTHER_PART.matcher(part).find())
                .min(Comparator.comparing((String part) ->
                                path(visibleFrom(part), expertNames).isEmpty())
                        .thenComparing(part -> !LANGUAGE_PART.matcher(part).matches())
                        .thenComparingInt(String::length))
                .orElse(""));
    }

    private void gather(JsonParser in, String prefix) {
        Json.eachField(in, "the model's configuration", name -> {
            if (fields.size() > MOST_FIELDS) {
                throw Refusal.tooLarge("the model's configuration has over %d fields, which is the limit", MOST_FIELDS);
            }
            if (in.isExpectedStartObjectToken()) {
                if (!SKIPPED.contains(name)) {
                    gather(in, prefix + name + ".");
                }
            } else if (in.isExpectedStartArrayToken()) {
                List<String> items = new ArrayList<>();
                Json.eachElement(in, name, index -> {
                    if (index < Allowance.LAYERS) {
                        items.add(in.getString());
                    }
                });
                fields.put(prefix + name, items);
            } else if (!in.hasToken(JsonToken.VALUE_NULL)) {
                fields.put(prefix + name, List.of(in.getString()));
            }
        });
    }

    private static String parent(String path) {
        return path.substring(0, path.lastIndexOf('.', path.length() - 2) + 1);
    }

    /** A part inherits what it leaves out, such as the quantization, from the parts around it. */
    private static List<String> visibleFrom(String part) {
        Stream<String> outer = Stream.iterate(part, each -> !each.isEmpty(), ConfigFields::parent)
                .map(ConfigFields::parent);
        return Stream.concat(SUBSECTIONS.stream().map(subsection -> part + subsection), outer)
                .toList();
    }

    private Optional<String> path(List<String> prefixes, List<String> names) {
        return prefixes.stream()
                .flatMap(prefix -> names.stream().map(name -> prefix + name))
                .filter(fields::containsKey)
                .findFirst();
    }

    boolean has(String... names) {
        return path(sections, List.of(names)).isPresent();
    }

    /** The first of these fields that is there, or an empty list. */
    List<String> list(String... names) {
        return first(names).map(fields::get).orElse(List.of());
    }

    String text(String... names) {
        return String.join(",", list(names)).toLowerCase(Locale.ROOT);
    }

    /** A field that decides the model's shape, so that a bad value refuses the file. */
    int number(int most, int otherwise, String... names) {
        int number = optional(most, otherwise, names);
        Optional<String> path = first(names);
        if (path.isPresent() && value(names).filter(value -> value <= most).isEmpty()) {
            throw HuggingFaceConfig.refusal("has '%s' under %s, which must be one whole number from 0 to %d"
                    .formatted(Counts.brief(text(names)), Counts.brief(path.get()), most));
        }
        return number;
    }

    /** A field that a plan can do without. A bad value counts as none. */
    int optional(int most, int otherwise, String... names) {
        return value(names).filter(value -> value <= most).orElse(otherwise);
    }

    /**
     * A list gives a value for each layer, and then those of the layers with experts must agree. A pair gives the value
     * for text and then that for images.
     */
    Optional<Integer> value(String... names) {
        List<String> values =
                list(names).stream().map(text -> text.replaceFirst("\\.0$", "")).toList();
        List<String> distinct = values.size() <= 2
                ? values.stream().limit(1).toList()
                : values.stream()
                        .filter(text -> !text.matches("0|null"))
                        .distinct()
                        .toList();
        return distinct.size() == 1 && distinct.get(0).matches("\\d{1,9}")
                ? Optional.of(Integer.valueOf(distinct.get(0)))
                : Optional.empty();
    }

    private Optional<String> first(String... names) {
        return Stream.of(names)
                .flatMap(name -> path(sections, List.of(name)).stream())
                .findFirst();
    }
}
