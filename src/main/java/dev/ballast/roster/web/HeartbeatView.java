package dev.ballast.roster.web;

import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Notice;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Enough for a member to tell whether it still belongs to the generation that it runs in, and what it should do. */
record HeartbeatView(
        MemberState state,
        long generation,
        String summary,
        Duration lease,
        Notice notice,

        @Schema(description = "Report progress well within this")
        Duration hangTimeout,

        @Schema(description = "Whether the run was closed for good")
        boolean closed,

        @Schema(description = "With the notice SAVE, the step at which all programs stop") @Nullable
        Long stopStep) {}
