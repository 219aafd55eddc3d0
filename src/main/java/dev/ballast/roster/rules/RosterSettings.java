package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.members.Role;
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
        List<String> expected,
        int multipleOf,
        boolean sortIp,
        Duration hangTimeout,
        Duration startTimeout,
        Duration confirmTimeout,
        Duration drainTimeout,
        Integer maxRestartsWithoutProgress) {

    private static final Duration HANG_TIMEOUT = Duration.ofMinutes(5);
    private static final Duration START_TIMEOUT = Duration.ofMinutes(30);
    private static final Duration CONFIRM_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration DRAIN_TIMEOUT = Duration.ofMinutes(5);
    private static final int RESTARTS_WITHOUT_PROGRESS = 3;

    /** The first release stored nothing after {@code expected}. */
    public RosterSettings {
        multipleOf = Math.max(1, multipleOf);
        hangTimeout = requireNonNullElse(hangTimeout, HANG_TIMEOUT);
        startTimeout = requireNonNullElse(startTimeout, START_TIMEOUT);
        confirmTimeout = requireNonNullElse(confirmTimeout, CONFIRM_TIMEOUT);
        drainTimeout = requireNonNullElse(drainTimeout, DRAIN_TIMEOUT);
        maxRestartsWithoutProgress = requireNonNullElse(maxRestartsWithoutProgress, RESTARTS_WITHOUT_PROGRESS);
    }

    public static RosterSettings undeclared(Duration lastCall, Duration lease) {
        return new RosterSettings(
                RosterMode.COLLECTIVE,
                0,
                0,
                0,
                0,
                List.of(),
                0,
                lastCall,
                lease,
                null,
                List.of(),
                1,
                false,
                HANG_TIMEOUT,
                START_TIMEOUT,
                CONFIRM_TIMEOUT,
                DRAIN_TIMEOUT,
                RESTARTS_WITHOUT_PROGRESS);
    }

    public boolean declared() {
        return maxWorkers > 0;
    }

    public int least(Role role) {
        return role == Role.WORKER ? (minWorkers + multipleOf - 1) / multipleOf * multipleOf : most(role);
    }

    public int most(Role role) {
        return switch (role) {
            case WORKER -> maxWorkers / multipleOf * multipleOf;
            case SERVER -> servers;
            case HETER_WORKER -> heterWorkers;
            case COORDINATOR -> coordinators;
        };
    }

    /** What the number of a role's members must be a multiple of. */
    public int multiple(Role role) {
        return role == Role.WORKER ? multipleOf : 1;
    }

    /** The mode and the sizes in words: all that members must agree on. */
    public String shape() {
        List<String> parts = new ArrayList<>();
        for (Role role : Role.values()) {
            int most = role == Role.WORKER ? maxWorkers : most(role);
            if (most > 0) {
                String range = role == Role.WORKER && minWorkers < most ? minWorkers + " to " : "";
                parts.add(range + Words.count(most, role.noun()));
            }
        }
        return mode + " with " + Words.list(parts) + (heterStages.size() > 1 ? ", in stages of " + heterStages : "");
    }

    public RosterSettings forLaunchers(RosterMode newMode, int workers, boolean byAddress) {
        return new RosterSettings(
                newMode,
                workers,
                workers,
                0,
                0,
                List.of(),
                0,
                lastCall,
                lease,
                null,
                expected,
                1,
                byAddress,
                hangTimeout,
                startTimeout,
                confirmTimeout,
                drainTimeout,
                maxRestartsWithoutProgress);
    }
}
