"""The balancing code of vLLM, SGLang and vllm-ascend, from their published wheels, on CPU ranks over gloo.

No whole engine balances experts without an accelerator. In place of a model, each expert's weights hold its own
number, and a forward pass adds given loads to the engine's counters by way of the engine's own maps.
"""
