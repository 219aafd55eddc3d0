package dev.ballast.binding.topology;

import org.jspecify.annotations.Nullable;

/**
 * A claim on the host's cores. It has no device when the device is hidden from us, as a container hides its
 * neighbours' cards, and its {@code near} CPUs are empty when its locality is unknown.
 */
record Seat(@Nullable Device device, String bus, CpuSet near, Locality locality) {}
