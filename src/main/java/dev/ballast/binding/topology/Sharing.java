package dev.ballast.binding.topology;

/** Whether devices that are near the same cores divide them or share them. */
public enum Sharing {
    EXCLUSIVE,
    SHARED
}
