package dev.ballast.binding;

import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.Device;
import java.time.Instant;

/** A device with its cores, as of the last report that listed it. */
public record AllottedDevice(Device device, Slice slice, Instant reportedAt) {}
