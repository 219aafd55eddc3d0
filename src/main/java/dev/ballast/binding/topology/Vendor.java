package dev.ballast.binding.topology;

/** Whose accelerators Ballast knows. On a host with several, the first one that has devices counts. */
public enum Vendor {
    ASCEND("npu-smi"),
    NVIDIA("nvidia-smi"),
    AMD("rocm-smi or amd-smi");

    private final String tool;

    Vendor(String tool) {
        this.tool = tool;
    }

    /** The vendor's tool, as a message names it. */
    public String tool() {
        return tool;
    }
}
