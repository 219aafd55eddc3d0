package dev.ballast.roster.rules.members;

import java.util.Locale;

/** What a member does in its job. */
public enum Role {
    WORKER,
    SERVER,
    HETER_WORKER,
    COORDINATOR;

    public String noun() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
