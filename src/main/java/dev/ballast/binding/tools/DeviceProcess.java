package dev.ballast.binding.tools;

import org.jspecify.annotations.Nullable;

/**
 * A process that a tool lists on one device. The pid is the host's, and the process may have ended. {@code device} is
 * null when the output does not tell which one it is.
 */
public record DeviceProcess(
        int pid,
        @Nullable Integer containerPid,
        @Nullable String name,
        @Nullable Long memoryMb,
        @Nullable Integer device,
        @Nullable Integer card,
        @Nullable Integer chip,
        @Nullable String bus) {}
