package dev.ballast.experts.formats.model;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Reads config.json. Model families name the same facts differently, so it goes by fields and not by family. */
final class HuggingFaceConfig {
    private static final int MOST_FIELDS = 100_000;
    private static final int WIDEST = 1 << 20;

    /** A multimodal model keeps its language model's fields in one of these. */
    private static final List<String> SECTIONS = List.of("text_config.", "llm_config.", "language_config.", "");

    /** Each field that is not null, by its dotted path, as a list of texts. */
    private final Map<String, List<String>> fields = new HashMap<>();

    HuggingFaceConfig(JsonParser in) {
        gather(in, "");
    }

    private void gather(JsonParser in, String prefix) {
        Json.eachField(in, "the model's configuration", name -> {
            if (fields.size() > MOST_FIELDS) {
                throw Refusal.tooLarge("the model's configuration has over %d fields, which is the limit", MOST_FIELDS);
            }
            if (in.isExpectedStartObjectToken()) {
                // This one names every quantized tensor.
                if (!name.equals("quantized_layers")) {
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

    ModelConfig model() {
        int count = number(Allowance.LAYERS, list("layers_block_type").size(), "num_hidden_layers");
        int experts =
                number(Allowance.COLUMNS, 0, "n_routed_experts", "moe_num_experts", "num_local_experts", "num_experts");
        if (count == 0) {
            throw Refusal.invalid("the model's configuration has no num_hidden_layers; give its config.json");
        }
        if (experts < 2) {
            throw Refusal.invalid("the model's configuration names no experts under n_routed_experts, num_experts,"
                    + " num_local_experts or moe_num_experts; is it a dense model?");
        }
        ModelLayers main = ModelLayers.withMoe(
                count,
                IntStream.range(0, count).filter(hasExperts(count)).boxed().toList());
        // ERNIE's draft layer is dense.
        int draft = has("moe_num_experts")
                ? 0
                : number(Allowance.LAYERS, 0, "num_nextn_predict_layers", "mtp_num_hidden_layers");
        int groups = number(experts, 0, "n_group", "num_expert_group");
        return new ModelConfig(
                new ModelLayers(count + draft, main.dense(), draft),
                experts,
                groups > 1 ? groups : 0,
                sharedExperts(),
                expertBytes());
    }

    private IntPredicate hasExperts(int count) {
        for (String name : List.of("mlp_layer_types", "layers_block_type", "moe_layer_freq")) {
            List<String> kinds = list(name);
            if (kinds.size() > 1 && kinds.stream().anyMatch(HuggingFaceConfig::meansExperts)) {
                return layer -> layer < kinds.size() && meansExperts(kinds.get(layer));
            }
        }
        if (has("hybrid_override_pattern")) {
            return layer -> text("hybrid_override_pattern").startsWith("e", layer);
        }
        for (String name : List.of("moe_layers", "moe_layers_enum")) {
            if (has(name)) {
                List<String> named = List.of(String.join(",", list(name)).split("\\s*,\\s*", -1));
                return layer -> named.contains(Integer.toString(layer));
            }
        }
        int first = number(count, 0, "first_k_dense_replace", "moe_layer_start_index", "num_dense_layers");
        int last = text("moe_layer_end_index").equals("-1") ? count : number(WIDEST, count, "moe_layer_end_index");
        // DeepSeek counts its period from layer 0, and the others from layer 1.
        int period = Math.max(1, number(count, 1, "moe_layer_freq", "expert_layer_period"));
        int offset = number(count, 0, "expert_layer_offset");
        int step =
                Math.max(1, number(count, 1, "decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"));
        List<String> dense = list("mlp_only_layers");
        return layer -> layer >= first
                && layer <= last
                && layer % period == offset
                && (layer + 1) % step == 0
                && !dense.contains(Integer.toString(layer));
    }

    private static boolean meansExperts(String kind) {
        return List.of("1", "sparse", "moe").contains(kind);
    }

    private int sharedExperts() {
        boolean hasOne = number(WIDEST, 0, "shared_expert_intermediate_size", "shared_intermediate_size") > 0;
        return number(
                Allowance.COLUMNS, hasOne ? 1 : 0, "n_shared_experts", "num_shared_experts", "moe_num_shared_experts");
    }

    private @Nullable Long expertBytes() {
        long width = number(WIDEST, 0, "routed_expert_hidden_size", "moe_latent_size", "hidden_size");
        long inner = number(WIDEST, 0, "moe_intermediate_size", "intermediate_size");
        // An expert is a gate, an up and a down projection, but Nemotron's has no gate.
        int matrices = text("mlp_hidden_act").equals("relu2") ? 2 : 3;
        long bytes = matrices * width * inner * bits() / Byte.SIZE;
        return bytes > 0 ? bytes : null;
    }

    /** The bits of a weight, or 0 if they are unknown or differ from layer to layer. */
    private int bits() {
        String scheme = text("expert_dtype", "quantization_config.quant_algo", "quantization_config.quant_method");
        if (scheme.isEmpty()) {
            scheme = text("dtype", "torch_dtype");
        }
        for (int bits : new int[] {4, 8, 16, 32}) {
            if (scheme.matches("(.*(fp|float|int)|w)" + bits + "(\\D.*)?")) {
                return bits;
            }
        }
        return scheme.equals("mixed_precision")
                ? 0
                : number(
                        64,
                        0,
                        "quantization_config.bits",
                        "quantization_config.config_groups.group_0.weights.num_bits");
    }

    private Optional<String> path(String... names) {
        return Stream.of(names)
                .flatMap(name -> SECTIONS.stream().map(section -> section + name))
                .filter(fields::containsKey)
                .findFirst();
    }

    private boolean has(String name) {
        return path(name).isPresent();
    }

    private List<String> list(String... names) {
        return path(names).map(fields::get).orElse(List.of());
    }

    private String text(String... names) {
        return String.join(",", list(names)).toLowerCase(Locale.ROOT);
    }

    /** The first of these fields that is there. */
    private int number(int most, int otherwise, String... names) {
        Optional<String> path = path(names);
        String value = text(names).replaceFirst("\\.0$", "");
        if (path.isPresent() && (!value.matches("\\d{1,9}") || Integer.parseInt(value) > most)) {
            throw Refusal.invalid(
                    "%s is '%s' in the model's configuration; it must be one whole number from 0 to %d",
                    path.get(), Counts.brief(value), most);
        }
        return path.isPresent() ? Integer.parseInt(value) : otherwise;
    }
}
