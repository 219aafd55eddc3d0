"""Runs each engine's own balancing code on gloo ranks, for what a whole engine on CPU cannot do.

That is vllm-ascend, SGLang's static dispatch, resizes, dead ranks, draft models, and the benchmarks' many ranks.
Each rank is a process, and the weights really move. Each rig says what stands in for an accelerator.
"""
