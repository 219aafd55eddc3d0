package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Role;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.Pattern;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

record RosterRequest(
        @Schema(description = "PS if there are servers, and otherwise COLLECTIVE") @Nullable
        RosterMode mode,

        @Schema(description = "The fewest workers that a generation can run with; maxWorkers by default")
        @Min(1)
        @Max(RosterRequest.LARGEST)
        @Nullable
        Integer minWorkers,

        @Schema(
                description =
                        "Workers past this number are spares; minWorkers by default. A Paddle launcher or a torchrun agent counts as one")
        @Min(1)
        @Max(RosterRequest.LARGEST)
        @Nullable
        Integer maxWorkers,

        @Schema(description = "1 by default in PS mode") @Min(0) @Max(RosterRequest.LARGEST) @Nullable
        Integer servers,

        @Min(0) @Max(RosterRequest.LARGEST) @Nullable Integer heterWorkers,

        @Schema(description = "How the heter workers divide into stages, from stage 2 on; one stage by default")
        @Size(max = 64)
        @Nullable
        List<@Min(1) @Max(RosterRequest.LARGEST) Integer> heterStages,

        @Min(0) @Max(RosterRequest.LARGEST) @Nullable Integer coordinators,

        @Schema(description = "How long to wait for more workers once the minimum has come") @Nullable
        Duration lastCall,

        @Schema(description = "How long a member may be silent; 0s for members that send no heartbeats") @Nullable
        Duration lease,

        @Schema(
                description =
                        "Ballast's Paddle port as workers reach it, such as ballast:8090. Sets up Gloo in PS mode")
        @Size(max = 300)
        @Nullable
        String glooEndpoint,

        @Schema(description = "Names for the status to miss until they come. Others may join too")
        @Size(max = RosterRequest.LARGEST)
        @Nullable
        List<@Pattern(regexp = Names.SYNTAX) String> expected,

        @Schema(
                description =
                        "The number of workers in a generation is a multiple of this, as tensor and pipeline parallelism need")
        @Min(1)
        @Max(RosterRequest.LARGEST)
        @Nullable
        Integer multipleOf,

        @Schema(description = "Rank by address alone, as Paddle's launcher does under --sort_ip") @Nullable
        Boolean sortIp,

        @Schema(
                description =
                        "How long steps may stand still before a member is named as hung; 5m by default, 0s for never")
        @Nullable
        Duration hangTimeout,

        @Schema(description = "The same for a program's first step; 30m by default") @Nullable
        Duration startTimeout,

        @Schema(description = "How long a roll call waits for its next answer; 5s by default, 0s for no roll calls")
        @Nullable
        Duration confirmTimeout,

        @Schema(description = "How long programs have to save and stop in a drain; 5m by default, 0s for no drains")
        @Nullable
        Duration drainTimeout,

        @Schema(
                description =
                        "The run fails when this many restarts in a row, after a crash or a hang, get no further; 3 by default, 0 for no limit")
        @Min(0)
        @Nullable
        Integer maxRestartsWithoutProgress) {

    static final int LARGEST = 1 << 20;

    private static final Duration SHORTEST_LEASE = Duration.ofSeconds(1);

    /** A launcher takes up to half of this to see how its own program ends before it answers. */
    private static final Duration SHORTEST_ROLL_CALL = Duration.ofSeconds(5);

    static RosterRequest ofWorkers(int least, int most) {
        return new RosterRequest(
                null, least, most, null, null, null, null, null, null, null, null, null, null, null, null, null, null,
                null);
    }

    /** {@code defaults} supplies all that this request leaves out but the mode and the sizes. */
    RosterSettings toSettings(RosterSettings defaults, int memberLimit) {
        Integer eitherSize = maxWorkers != null ? maxWorkers : minWorkers;
        if (eitherSize == null) {
            throw Refusal.invalid("minWorkers and maxWorkers are both missing; give the number of workers in either");
        }
        RosterMode chosen = modeOrDefault();
        List<Integer> stages = stages();
        RosterSettings settings = new RosterSettings(
                chosen,
                requireNonNullElse(minWorkers, eitherSize),
                eitherSize,
                requireNonNullElse(servers, chosen == RosterMode.PS ? 1 : 0),
                stages.stream().mapToInt(Integer::intValue).sum(),
                stages,
                requireNonNullElse(coordinators, 0),
                requireNonNullElse(lastCall, defaults.lastCall()),
                requireNonNullElse(lease, defaults.lease()),
                gloo(chosen, defaults),
                requireNonNullElse(expected, defaults.expected()),
                requireNonNullElse(multipleOf, defaults.multipleOf()),
                requireNonNullElse(sortIp, defaults.sortIp()),
                requireNonNullElse(hangTimeout, defaults.hangTimeout()),
                requireNonNullElse(startTimeout, defaults.startTimeout()),
                requireNonNullElse(confirmTimeout, defaults.confirmTimeout()),
                requireNonNullElse(drainTimeout, defaults.drainTimeout()),
                requireNonNullElse(maxRestartsWithoutProgress, defaults.maxRestartsWithoutProgress()));
        check(settings, memberLimit);
        return settings;
    }

    /** With the mode and the sizes that it leaves out taken from a declared roster. */
    RosterRequest over(RosterSettings present) {
        if (!present.declared()) {
            return this;
        }
        return new RosterRequest(
                requireNonNullElse(mode, present.mode()),
                requireNonNullElse(minWorkers, present.minWorkers()),
                requireNonNullElse(maxWorkers, present.maxWorkers()),
                requireNonNullElse(servers, present.servers()),
                heterWorkers,
                heterStages == null && heterWorkers == null ? present.heterStages() : heterStages,
                requireNonNullElse(coordinators, present.coordinators()),
                lastCall,
                lease,
                glooEndpoint,
                expected,
                multipleOf,
                sortIp,
                hangTimeout,
                startTimeout,
                confirmTimeout,
                drainTimeout,
                maxRestartsWithoutProgress);
    }

    RosterMode modeOrDefault() {
        return requireNonNullElse(mode, requireNonNullElse(servers, 0) > 0 ? RosterMode.PS : RosterMode.COLLECTIVE);
    }

    private List<Integer> stages() {
        if (heterStages != null && !heterStages.isEmpty()) {
            return heterStages;
        }
        return heterWorkers == null || heterWorkers == 0 ? List.of() : List.of(heterWorkers);
    }

    private @Nullable String gloo(RosterMode chosen, RosterSettings defaults) {
        if (glooEndpoint == null) {
            return chosen == RosterMode.PS ? defaults.glooEndpoint() : null;
        }
        Endpoint store = Endpoint.parse("glooEndpoint", glooEndpoint);
        if (chosen != RosterMode.PS || store.host().contains(":")) {
            throw Refusal.invalid(
                    "glooEndpoint is %s, but Paddle uses an outside Gloo store only in PS mode and over IPv4", store);
        }
        return store.toString();
    }

    private void check(RosterSettings settings, int memberLimit) {
        int others = settings.servers() + settings.heterWorkers() + settings.coordinators();
        if (settings.minWorkers() > settings.maxWorkers()) {
            throw Refusal.invalid(
                    "minWorkers is %d, which is above maxWorkers, %d", settings.minWorkers(), settings.maxWorkers());
        }
        if (settings.least(Role.WORKER) > settings.most(Role.WORKER)) {
            throw Refusal.invalid(
                    "multipleOf is %d, but no multiple of it lies from minWorkers, %d, to maxWorkers, %d",
                    settings.multipleOf(), settings.minWorkers(), settings.maxWorkers());
        }
        if (settings.mode() == RosterMode.COLLECTIVE && others > 0) {
            throw Refusal.invalid(
                    "the roster would be %s, but a collective job has only workers; use mode PS", settings.shape());
        }
        if (heterWorkers != null && heterWorkers != settings.heterWorkers()) {
            throw Refusal.invalid(
                    "heterWorkers is %d, but heterStages adds up to %d", heterWorkers, settings.heterWorkers());
        }
        if (settings.heterWorkers() > 0 && settings.coordinators() > 0) {
            throw Refusal.invalid("Paddle runs no job with both heterWorkers and coordinators; leave one out");
        }
        if (!settings.lease().isZero() && settings.lease().compareTo(SHORTEST_LEASE) < 0) {
            throw Refusal.invalid("lease is %s; give at least 1s, or 0s for none", Durations.format(settings.lease()));
        }
        if (!settings.confirmTimeout().isZero() && settings.confirmTimeout().compareTo(SHORTEST_ROLL_CALL) < 0) {
            throw Refusal.invalid(
                    "confirmTimeout is %s; give at least 5s, or 0s for no roll calls",
                    Durations.format(settings.confirmTimeout()));
        }
        int members =
                Math.max(settings.maxWorkers() + others, settings.expected().size());
        if (members > memberLimit) {
            throw Refusal.invalid(
                    "the roster would have %d members, and the limit is %d; raise ballast.roster.members",
                    members, memberLimit);
        }
    }
}
