package dev.ballast.roster.rules;

import dev.ballast.platform.Words;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a roster was declared to be, with the defaults filled in. The request that declares it explains the fields. */
@Schema(name = "RosterSpec")
public record RosterSettings(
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

    public static RosterSettings undeclared(Duration lastCall, Duration lease) {
        return new RosterSettings(RosterMode.COLLECTIVE, 0, 0, 0, 0, List.of(), 0, lastCall, lease, null, List.of());
    }

    public boolean declared() {
        return maxWorkers > 0;
    }

    public int least(Role role) {
        return role == Role.WORKER ? minWorkers : most(role);
    }

    public int most(Role role) {
        return switch (role) {
            case WORKER -> maxWorkers;
            case SERVER -> servers;
            case HETER_WORKER -> heterWorkers;
            case COORDINATOR -> coordinators;
        };
    }

    /** The mode and the sizes in words: all that members must agree on. */
    public String shape() {
        List<String> parts = new ArrayList<>();
        for (Role role : Role.values()) {
            if (most(role) > 0) {
                parts.add(
                        (least(role) < most(role) ? least(role) + " to " : "") + Words.count(most(role), role.noun()));
            }
        }
        return mode + " with " + Words.list(parts) + (heterStages.size() > 1 ? ", in stages of " + heterStages : "");
    }

    public RosterSettings withWorkers(RosterMode newMode, int workers) {
        return new RosterSettings(newMode, workers, workers, 0, 0, List.of(), 0, lastCall, lease, null, expected);
    }
}
