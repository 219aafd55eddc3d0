package dev.ballast.experts.model;

/** Who starts a rearrangement. An operator always can. */
public enum TriggerMode {
    AUTO,
    MANUAL
}
