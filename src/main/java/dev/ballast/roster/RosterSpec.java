package dev.ballast.roster;

import dev.ballast.platform.Words;
import dev.ballast.roster.paddle.Role;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a roster was declared to be, with the defaults filled in. {@link RosterRequest} explains the fields. */
public record RosterSpec(
        RosterMode mode,
        int minWorkers,

        @Schema(description = "0 while nobody has declared the size")
        int maxWorkers,

        int servers,
        int heterWorkers,
        List<Integer> heterStages,
        int coordinators,
        Duration lastCall,
        Duration lease,
        @Nullable String glooEndpoint,
        List<String> expected) {

    static RosterSpec undeclared(RosterSettings settings) {
        return new RosterSpec(
                RosterMode.COLLECTIVE,
                0,
                0,
                0,
                0,
                List.of(),
                0,
                settings.lastCall(),
                settings.lease(),
                null,
                List.of());
    }

    boolean declared() {
        return maxWorkers > 0;
    }

    int least(Role role) {
        return role == Role.WORKER ? minWorkers : most(role);
    }

    int most(Role role) {
        return switch (role) {
            case WORKER -> maxWorkers;
            case SERVER -> servers;
            case HETER_WORKER -> heterWorkers;
            case COORDINATOR -> coordinators;
        };
    }

    /** The mode and the sizes in words: all that members must agree on. */
    String shape() {
        List<String> parts = new ArrayList<>();
        for (Role role : Role.values()) {
            if (most(role) > 0) {
                parts.add(
                        (least(role) < most(role) ? least(role) + " to " : "") + Words.count(most(role), role.noun()));
            }
        }
        return mode + " with " + Words.list(parts) + (heterStages.size() > 1 ? ", in stages of " + heterStages : "");
    }

    RosterSpec withWorkers(RosterMode newMode, int workers) {
        return new RosterSpec(newMode, workers, workers, 0, 0, List.of(), 0, lastCall, lease, null, expected);
    }
}
