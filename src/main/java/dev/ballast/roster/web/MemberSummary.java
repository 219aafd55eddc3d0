package dev.ballast.roster.web;

import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Role;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A member as a list shows it. */
public record MemberSummary(
        String name,
        MemberState state,
        Role role,

        @Schema(description = "Null unless it is assigned, or was in the last generation of a run that has ended")
        @Nullable
        Integer index,

        @Nullable Integer rank,
        String endpoint,
        @Nullable String rack,

        @Schema(description = "Whether it is a Paddle launcher, which stands for a whole node")
        boolean launcher,

        @Schema(description = "When it came or went") Instant since,

        @Schema(description = "When its generation formed. Null unless it is assigned") @Nullable
        Instant assignedAt,

        @Schema(description = "The member whose place it took when this generation formed") @Nullable
        String replaces,

        @Schema(description = "When it counts as silent unless it calls") @Nullable
        Instant leaseEndsAt,

        @Schema(description = "How its program last ended") @Nullable
        Integer exitStatus,

        @Schema(description = "The last that it reported in the latest generation") @Nullable
        Long step,

        List<String> warnings) {}
