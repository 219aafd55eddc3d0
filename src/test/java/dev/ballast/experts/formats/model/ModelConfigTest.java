package dev.ballast.experts.formats.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.Samples;
import dev.ballast.platform.Refusal;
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
                        new ModelConfig(new ModelLayers(62, Set.of(0, 1, 2), 1), 256, 8, 1, 44_040_192L)),
                Arguments.of(
                        "DeepSeek-V4", """
                        'num_hidden_layers': 43, 'num_hash_layers': 3, 'num_nextn_predict_layers': 1,
                        'n_routed_experts': 256, 'n_shared_experts': 1, 'hidden_size': 4096, 'expert_dtype': 'fp4',
                        'moe_intermediate_size': 2048, 'quantization_config': {'quant_method': 'fp8'}
                        """, new ModelConfig(new ModelLayers(44, Set.of(), 1), 256, 0, 1, 12_582_912L)),
                Arguments.of("Kimi-K2.5", """
                        'vision_config': {'num_hidden_layers': 27, 'hidden_size': 1152},
                        'text_config': {'num_hidden_layers': 61, 'first_k_dense_replace': 1, 'n_routed_experts': 384,
                          'n_group': 1, 'n_shared_experts': 1, 'hidden_size': 7168, 'moe_intermediate_size': 2048,
                          'quantization_config': {'quant_method': 'compressed-tensors',
                            'config_groups': {'group_0': {'weights': {'num_bits': 4}}}}}
                        """, new ModelConfig(new ModelLayers(61, Set.of(0)), 384, 0, 1, 22_020_096L)),
                Arguments.of("Qwen1.5-MoE", """
                        'num_hidden_layers': 24, 'num_experts': 60, 'shared_expert_intermediate_size': 5632,
                        'hidden_size': 2048, 'moe_intermediate_size': 1408, 'dtype': 'bfloat16', 'limit': [0, Infinity]
                        """, new ModelConfig(new ModelLayers(24, Set.of()), 60, 0, 1, 17_301_504L)),
                Arguments.of("gpt-oss", """
                        'num_hidden_layers': 24, 'num_local_experts': 32, 'hidden_size': 2880,
                        'intermediate_size': 2880, 'quantization_config': {'quant_method': 'mxfp4'}
                        """, new ModelConfig(new ModelLayers(24, Set.of()), 32, 0, 0, 12_441_600L)),
                Arguments.of("ERNIE-4.5", """
                        'num_hidden_layers': 28, 'moe_num_experts': 64, 'moe_layer_start_index': 1,
                        'moe_layer_end_index': -1, 'moe_num_shared_experts': 2, 'num_nextn_predict_layers': 1,
                        'n_routed_experts': null
                        """, new ModelConfig(new ModelLayers(28, Set.of(0)), 64, 0, 2, null)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("configurations")
    void eachFamilyIsRead(String family, String fields, ModelConfig expected) {
        assertThat(read(fields)).as(family).isEqualTo(expected);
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
            'num_hidden_layers': 32                                   | is it a dense model?
            'num_experts': 8                                          | no num_hidden_layers
            'num_hidden_layers': 4, 'moe_num_experts': [64, 64]       | moe_num_experts is '64,64'
            'num_hidden_layers': 4000, 'num_experts': 8               | from 0 to 1024
            'num_hidden_layers': 2, 'num_experts': 8, 'moe_layers': [] | all 2 layers are dense
            """)
    void aFileThatStatesNoUsableModelIsRefused(String fields, String message) {
        assertThatThrownBy(() -> read(fields)).isInstanceOf(Refusal.class).hasMessageContaining(message);
    }
}
