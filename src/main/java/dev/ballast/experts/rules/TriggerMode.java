package dev.ballast.experts.rules;

/** Who starts a rearrangement. An operator always can. */
public enum TriggerMode {
    AUTO,
    MANUAL
}
