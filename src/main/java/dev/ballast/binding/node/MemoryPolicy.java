package dev.ballast.binding.node;

/** Whether a process's memory follows its cores. STRICT fails an allocation that the nodes have no room for. */
public enum MemoryPolicy {
    NONE,
    PREFERRED,
    STRICT
}
