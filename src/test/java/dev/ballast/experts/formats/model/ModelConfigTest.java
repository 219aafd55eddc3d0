package dev.ballast.experts.formats.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.Samples;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The configurations are written here, each with the fields by which its family states its layers. */
class ModelConfigTest {
    private static ModelConfig read(String fields) {
        return ModelConfig.read(Samples.text("{" + fields.replace('\'', '"') + "}"));
    }

    static Stream<Arguments> configurations() {
        return Stream.of(
                Arguments.of(
                        "DeepSeek-V3",
                        """
                        'num_hidden_layers': 61, 'first_k_dense_replace': 3, 'num_nextn_predict_layers': 1,
                        'n_routed_experts': 256, 'n_group': 8, 'n_shared_experts': 1, 'hidden_size': 7168,
                        'intermediate_size': 18432, 'moe_intermediate_size': 2048, 'torch_dtype': 'bfloat16',
                        'quantization_config': {'quant_method': 'fp8'}
                        """,
                        Arrays.asList(new ModelLayers(62, Set.of(0, 1, 2), 1), 256, 8, 1, 44_040_192L)),
                Arguments.of(
                        "DeepSeek-V4", """
                        'num_hidden_layers': 43, 'num_hash_layers': 3, 'num_nextn_predict_layers': 1,
                        'n_routed_experts': 256, 'n_shared_experts': 1, 'hidden_size': 4096, 'expert_dtype': 'fp4',
                        'moe_intermediate_size': 2048, 'quantization_config': {'quant_method': 'fp8'}
                        """, Arrays.asList(new ModelLayers(44, Set.of(), 1), 256, 0, 1, 12_582_912L)),
                Arguments.of("Kimi-K2.5", """
                        'vision_config': {'num_hidden_layers': 27, 'hidden_size': 1152},
                        'text_config': {'num_hidden_layers': 61, 'first_k_dense_replace': 1, 'n_routed_experts': 384,
                          'n_group': 1, 'n_shared_experts': 1, 'hidden_size': 7168, 'moe_intermediate_size': 2048,
                          'quantization_config': {'quant_method': 'compressed-tensors',
                            'config_groups': {'group_0': {'weights': {'num_bits': 4}}}}}
                        """, Arrays.asList(new ModelLayers(61, Set.of(0)), 384, 0, 1, 22_020_096L)),
                Arguments.of("Qwen1.5-MoE", """
                        'num_hidden_layers': 24, 'num_experts': 60, 'shared_expert_intermediate_size': 5632,
                        'hidden_size': 2048, 'moe_intermediate_size': 1408, 'dtype': 'bfloat16', 'limit': [0, Infinity]
                        """, Arrays.asList(new ModelLayers(24, Set.of()), 60, 0, 1, 17_301_504L)),
                Arguments.of("gpt-oss", """
                        'num_hidden_layers': 24, 'num_local_experts': 32, 'hidden_size': 2880,
                        'intermediate_size': 2880, 'quantization_config': {'quant_method': 'mxfp4'}
                        """, Arrays.asList(new ModelLayers(24, Set.of()), 32, 0, 0, 12_441_600L)),
                Arguments.of("LongCat", """
                        'num_layers': 28, 'num_hidden_layers': 56, 'n_routed_experts': 512, 'zero_expert_num': 256,
                        'hidden_size': 6144, 'ffn_hidden_size': 12288, 'expert_ffn_hidden_size': 2048, 'dtype': 'bfloat16'
                        """, Arrays.asList(new ModelLayers(28, Set.of()), 512, 0, 0, 75_497_472L)),
                Arguments.of("Hunyuan", """
                        'num_hidden_layers': 3, 'num_experts': [64, 64, 64], 'moe_intermediate_size': [3072, 3072, 3072],
                        'hidden_size': 4096, 'num_shared_expert': [1, 1, 1], 'torch_dtype': 'bfloat16'
                        """, Arrays.asList(new ModelLayers(3, Set.of()), 64, 0, 1, 75_497_472L)),
                Arguments.of("widths that differ", """
                        'num_hidden_layers': 3, 'num_experts': 64, 'moe_intermediate_size': [3072, 1024, 3072],
                        'hidden_size': 4096, 'intermediate_size': 9, 'n_group': 'many', 'torch_dtype': 'bfloat16'
                        """, Arrays.asList(new ModelLayers(3, Set.of()), 64, 0, 0, null)),
                Arguments.of(
                        "Qwen3-Next",
                        "'model_type': 'qwen3_next', 'num_hidden_layers': 48, 'num_experts': 512",
                        Arrays.asList(new ModelLayers(49, Set.of(), 1), 512, 0, 0, null)),
                Arguments.of(
                        "MiniMax",
                        "'num_hidden_layers': 62, 'num_local_experts': 256, 'num_mtp_modules': 3",
                        Arrays.asList(new ModelLayers(65, Set.of(), 3), 256, 0, 0, null)),
                Arguments.of("ERNIE-4.5", """
                        'num_hidden_layers': 28, 'moe_num_experts': 64, 'moe_layer_start_index': 1,
                        'moe_layer_end_index': -1, 'moe_num_shared_experts': 2, 'num_nextn_predict_layers': 1,
                        'n_routed_experts': null
                        """, Arrays.asList(new ModelLayers(28, Set.of(0)), 64, 0, 2, null)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("configurations")
    void eachFamilyIsRead(String family, String fields, List<Object> expected) {
        assertThat(read(fields))
                .as(family)
                .extracting(
                        ModelConfig::layers,
                        ModelConfig::experts,
                        ModelConfig::groups,
                        ModelConfig::sharedExperts,
                        ModelConfig::expertBytes)
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'first_k_dense_replace': 1, 'moe_layer_freq': 2                              | [2, 4]
            'decoder_sparse_step': 2, 'mlp_only_layers': [3]                             | [1, 5]
            'moe_layer_start_index': 2, 'moe_layer_end_index': 4, 'moe_layer_interval': 1 | [2, 3, 4]
            'moe_layer_freq': [0, 1, 1, 0, 1, 1]                                         | [1, 2, 4, 5]
            'mlp_layer_types': ['dense', 'dense', 'sparse', 'sparse', 'dense', 'sparse'] | [2, 3, 5]
            'hybrid_override_pattern': 'MEM*EM'                                          | [1, 4]
            'moe_layers': [1, 3]                                                         | [1, 3]
            """)
    void denseLayersMayBeAnywhere(String fields, String moe) {
        List<Integer> found = read("'num_hidden_layers': 6, 'num_experts': 8, " + fields)
                .layers()
                .moe();
        assertThat(found).hasToString(moe);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'num_hidden_layers': 32                                   | is of a dense model
            'num_experts': 8, 'num_hidden_layers': null               | are missing, null or 0; correct it, or leave it out and give --experts
            'num_hidden_layers': 4, 'moe_num_experts': [8, 8, 4, 8]   | '8,8,4,8' under moe_num_experts
            'num_hidden_layers': 4000, 'num_experts': 8               | from 0 to 1024
            'num_hidden_layers': 2, 'num_experts': 8, 'moe_layers': [] | all 2 layers are dense
            """)
    void aFileThatStatesNoUsableModelIsRefused(String fields, String message) {
        assertThatThrownBy(() -> read(fields)).isInstanceOf(Refusal.class).hasMessageContaining(message);
    }
}
