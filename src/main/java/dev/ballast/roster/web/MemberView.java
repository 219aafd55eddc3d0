package dev.ballast.roster.web;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.ballast.platform.web.SharedJson;
import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.MemberState;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.annotation.JsonSerialize;

/** What a member is told. The role's fields and the environment are there once it is assigned. */
public record MemberView(
        String name,
        MemberState state,

        @Schema(description = "The latest that has formed; 0 before the first")
        long generation,

        @Schema(description = "The roster in words, naming who is missing")
        String summary,

        @Schema(description = "Send heartbeats well within this; 0s when none is needed")
        Duration lease,

        @Schema(description = "Report progress well within this")
        Duration hangTimeout,

        @Schema(
                description =
                        "A program that started in a generation before this one cannot run on, as its servers changed or a restart of all was asked for")
        long lastFullRestart,

        @Schema(description = "Whether it has to test its node, and report that, before it gets a place")
        boolean checkDue,

        List<String> warnings,
        @JsonUnwrapped @Nullable RoleView assignment,

        @Schema(description = "All the variables to start with. Null for a launcher, which makes its own")
        @JsonSerialize(contentUsing = SharedJson.class)
        @Nullable
        Map<String, String> env) {}
