"""`python -m engines.models FOLDER` writes two tiny random models, with prompts and transformers' answers to them."""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, DeepseekV3Config, Qwen3MoeConfig

SIZES = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 96,
    "moe_intermediate_size": 64,
    "num_attention_heads": 4,
    "num_experts_per_tok": 2,
    "norm_topk_prob": True,
    "max_position_embeddings": 256,
    "initializer_range": 0.2,
}
YARN = {
    "rope_type": "yarn",
    "rope_theta": 10000.0,
    "factor": 4.0,
    "original_max_position_embeddings": 64,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
}
CONFIGS = {
    "qwen": Qwen3MoeConfig(num_hidden_layers=3, num_experts=16, num_key_value_heads=2, head_dim=32, **SIZES),
    "deepseek": DeepseekV3Config(
        num_hidden_layers=4,
        first_k_dense_replace=1,
        n_routed_experts=16,
        n_shared_experts=1,
        n_group=4,
        topk_group=2,
        num_key_value_heads=4,
        q_lora_rank=32,
        kv_lora_rank=32,
        qk_nope_head_dim=16,
        qk_rope_head_dim=16,
        v_head_dim=32,
        topk_method="noaux_tc",
        scoring_func="sigmoid",
        moe_layer_freq=1,
        rope_parameters=YARN,
        **SIZES,
    ),
}
PROMPTS, PROMPT_LENGTH, ANSWER_LENGTH = 2, 48, 6


def write(config, folder):
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(config).eval()
    for name, weight in model.named_parameters():
        if name.endswith("mlp.gate.weight"):
            # Makes four experts popular that the engines start on one rank.
            weight[4:8] *= 4
    model.save_pretrained(folder)
    prompts = torch.randint(config.vocab_size, (PROMPTS, PROMPT_LENGTH))
    tokens, picked = prompts, {}
    for name, module in model.named_modules():
        if name.endswith("mlp.experts"):
            module.register_forward_pre_hook(lambda layer, inputs: picked.update({layer: inputs[1].sort().values}))
    for _ in range(ANSWER_LENGTH):
        tokens = torch.cat([tokens, model(tokens).logits[:, -1:].argmax(2)], 1)
    expected = {
        "prompts": prompts.tolist(),
        "answers": tokens[:, PROMPT_LENGTH:].tolist(),
        "routing": torch.stack(list(picked.values()), 1).tolist(),
    }
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for name, config in CONFIGS.items():
        write(config, Path(sys.argv[1], name))
