package dev.ballast.roster.web;

import dev.ballast.roster.rules.MemberState;
import java.time.Duration;

/** Enough for a member to tell whether it still belongs to the generation that it runs in. */
record HeartbeatView(MemberState state, long generation, String summary, Duration lease) {}
