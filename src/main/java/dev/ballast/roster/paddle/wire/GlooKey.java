package dev.ballast.roster.paddle.wire;

/** Names the address of one rank of one Gloo group, which Paddle calls a scope. */
record GlooKey(String job, String scope, int rank) {}
