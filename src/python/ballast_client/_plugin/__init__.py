"""What the plug-ins for vLLM, SGLang and vllm-ascend share.

In each engine a cycle goes the same way. One rank, the leader, asks Ballast in the background while all keep serving.
It checks the answer and shares a verdict with the others, and then the engine's own code moves the weights.
"""
