package dev.ballast.experts.formats.model;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.core.JsonParser;

/** Reads config.json. Model families name the same facts differently, so it goes by fields and not by family. */
final class HuggingFaceConfig {
    private static final int WIDEST = 1 << 20;
    private static final List<String> LAYERS = List.of("num_hidden_layers", "num_layers", "n_layers");
    private static final List<String> EXPERTS =
            List.of("n_routed_experts", "moe_num_experts", "num_local_experts", "num_experts");

    /** Hybrid models may only list the kinds of their layers. */
    private static final String LAYER_KINDS = "layers_block_type";

    private final ConfigFields fields;

    HuggingFaceConfig(JsonParser in) {
        fields = new ConfigFields(
                in, Stream.concat(LAYERS.stream(), Stream.of(LAYER_KINDS)).toList(), EXPERTS);
    }

    static Refusal refusal(String finding) {
        return Refusal.invalid(
                "the model's configuration %s; correct it, or leave it out and give --experts, --dense-layers and"
                        + " --expert-bytes (in JSON: layers, experts, denseLayers and expertBytes)",
                finding);
    }

    ModelConfig model() {
        if (fields.has("encoder_sparse_step")) {
            throw refusal("is of an encoder and a decoder, and Ballast plans one stack of layers at a time");
        }
        int count = layerCount();
        int experts = fields.number(Allowance.COLUMNS, 0, EXPERTS.toArray(String[]::new));
        if (experts < 2 || fields.text("is_moe", "use_moe", "enable_moe_block").equals("false")) {
            throw refusal("is of a dense model, or has its experts under none of " + Words.list(EXPERTS));
        }
        ModelLayers main = ModelLayers.withMoe(
                count,
                IntStream.range(0, count).filter(hasExperts(count)).boxed().toList());
        int draft = draftLayers();
        int groups = fields.optional(experts, 0, "n_group", "num_expert_group", "num_expert_groups");
        int hidden = fields.optional(
                WIDEST,
                0,
                "routed_expert_hidden_size",
                "moe_latent_size",
                "moe_hidden_size",
                "hidden_size",
                "d_model",
                "dim");
        // An expert is a gate, an up and a down projection, but Nemotron's and Ergo's have no gate.
        boolean gated = !fields.text("mlp_hidden_act").equals("relu2")
                && !fields.text("model_type").equals("ergo");
        long weights = (gated ? 3L : 2L) * hidden * expertWidth();
        long bytes = weights * bits() / Byte.SIZE;
        return new ModelConfig(
                new ModelLayers(count + draft, main.dense(), draft),
                experts,
                groups > 1 && experts % groups == 0 ? groups : 0,
                fields.optional(groups, 0, "topk_group", "num_expert_groups_per_tok"),
                sharedExperts(),
                fields.optional(Allowance.COLUMNS, 0, "zero_expert_num"),
                fields.value(
                                "num_experts_per_tok",
                                "num_experts_per_token",
                                "top_k_experts",
                                "moe_topk",
                                "moe_top_k",
                                "moe_k",
                                "moe_router_topk")
                        .filter(picks -> picks > 0)
                        .orElse(null),
                hidden,
                weights,
                bytes > 0 ? bytes : null);
    }

    private int layerCount() {
        // A layer of LongCat has two attentions and one set of experts, and num_hidden_layers may count the attentions.
        int count = fields.has("expert_ffn_hidden_size") && fields.has("num_layers")
                ? fields.number(Allowance.LAYERS, 0, "num_layers")
                : fields.number(Allowance.LAYERS, fields.list(LAYER_KINDS).size(), LAYERS.toArray(String[]::new));
        if (count == 0) {
            throw refusal("does not say how many layers there are: " + Words.list(LAYERS) + " are missing, null or 0");
        }
        return count;
    }

    private IntPredicate hasExperts(int count) {
        for (String name : List.of("mlp_layer_types", LAYER_KINDS, "moe_layer_freq")) {
            List<String> kinds = fields.list(name);
            if (kinds.size() > 1 && kinds.stream().anyMatch(HuggingFaceConfig::meansExperts)) {
                return layer -> layer < kinds.size() && meansExperts(kinds.get(layer));
            }
        }
        if (fields.has("hybrid_override_pattern")) {
            return layer -> fields.text("hybrid_override_pattern").startsWith("e", layer);
        }
        // Zaya's first format counts each attention as a layer.
        if (fields.has("zaya_mlp_expansion") && fields.has("ffn_hidden_size")) {
            return layer -> layer % 2 == 1;
        }
        String[] listNames = {"moe_layers", "moe_layers_enum", "moe_layer_list"};
        if (fields.has(listNames)) {
            List<String> named = List.of(fields.text(listNames).split("\\s*,\\s*", -1));
            return layer -> named.contains(Integer.toString(layer));
        }
        return everyFewLayers(count);
    }

    private IntPredicate everyFewLayers(int count) {
        int first = fields.number(
                count,
                0,
                "first_k_dense_replace",
                "moe_layer_start_index",
                "moe_start_layer",
                "num_dense_layers",
                "num_dense_blocks",
                "n_dense_layers_before_moe",
                "dense_mlp_idx",
                "moe_layer_num_skipped");
        // -1 stands for the last layer.
        int last = fields.optional(WIDEST, count, "moe_layer_end_index");
        // DeepSeek counts its period from layer 0, and the others from layer 1.
        int period = Math.max(1, fields.number(count, 1, "moe_layer_freq", "expert_layer_period", "route_every_n"));
        int offset = fields.number(count, 0, "expert_layer_offset");
        int step = Math.max(
                1, fields.number(count, 1, "decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"));
        List<String> dense = fields.list("mlp_only_layers");
        return layer -> layer >= first
                && layer <= last
                && layer % period == offset
                && (layer + 1) % step == 0
                && !dense.contains(Integer.toString(layer));
    }

    private static boolean meansExperts(String kind) {
        return kind.matches("1|true|(.*_)?(sparse|moe)");
    }

    /** The draft layers that have experts. */
    private int draftLayers() {
        // Those of ERNIE, Step and Inkling are dense, and other families have a switch.
        if (fields.has("moe_num_experts", "dense_mlp_idx")
                || fields.text("nextn_is_sparse", "nextn_use_scmoe", "use_mtp").equals("false")) {
            return 0;
        }
        // Qwen3-Next has one, and does not say so.
        int unstated = fields.text("model_type").equals("qwen3_next") ? 1 : 0;
        return fields.optional(
                Allowance.LAYERS,
                unstated,
                "num_nextn_predict_layers",
                "mtp_num_hidden_layers",
                "num_mtp_modules",
                "num_mtp_layers");
    }

    private int sharedExperts() {
        int width = fields.optional(
                WIDEST, 0, "shared_expert_intermediate_size", "shared_intermediate_size", "share_expert_dim");
        return fields.optional(
                Allowance.COLUMNS,
                width > 0 ? 1 : 0,
                "n_shared_experts",
                "num_shared_experts",
                "moe_num_shared_experts",
                "num_shared_expert");
    }

    /** The last name is a dense layer's too, so it counts only where the experts have no width of their own. */
    private int expertWidth() {
        return fields.optional(
                WIDEST,
                0,
                "moe_intermediate_size",
                "expert_ffn_hidden_size",
                "expert_intermediate_size",
                "expert_hidden_dim",
                "moe_expert_inner_dim",
                "intermediate_size_routed_experts",
                "ffn_config.ffn_hidden_size",
                "intermediate_size");
    }

    /** The bits of a weight, or 0 if they are unknown or differ from layer to layer. */
    private int bits() {
        String scheme = fields.text(
                "expert_dtype",
                "quantization_config.quant_algo",
                "quantization_config.quant_method",
                "dtype",
                "torch_dtype");
        for (int bits : new int[] {4, 8, 16, 32}) {
            if (scheme.matches("(.*(fp|float|int)|w)" + bits + "(\\D.*)?")) {
                return bits;
            }
        }
        return scheme.equals("mixed_precision")
                ? 0
                : fields.optional(
                        64,
                        0,
                        "quantization_config.bits",
                        "quantization_config.config_groups.group_0.weights.num_bits");
    }
}
