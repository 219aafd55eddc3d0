package dev.ballast.binding.topology;

/** What told Ballast which CPUs are near a device. */
public enum Locality {
    SYSFS,
    TOOL,
    UNKNOWN
}
