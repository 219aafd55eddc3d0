package dev.ballast.roster;

import java.time.Duration;

/** Enough for a member to tell whether it still belongs to the generation that it runs in. */
record HeartbeatView(MemberState state, long generation, String summary, Duration lease) {}
