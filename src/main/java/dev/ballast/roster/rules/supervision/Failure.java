package dev.ballast.roster.rules.supervision;

import dev.ballast.roster.rules.members.Member;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What went wrong with one member. */
public record Failure(
        long generation,
        String member,
        String host,
        Cause cause,
        @Nullable Integer exitStatus,

        @Schema(description = "The end of its error output, its error file or, after a hang, its stacks")
        String lastLines,

        Instant at) {

    private static final int CHARACTERS_KEPT = 4000;

    /** What Gloo, NCCL and torch's store say when the other end has gone. */
    private static final Pattern BROKEN_CONNECTION = Pattern.compile(
            "connection (closed|reset) by (remote )?peer|connection was likely closed|broken pipe|ncclRemoteError"
                    + "|remote process exited",
            Pattern.CASE_INSENSITIVE);

    public Failure {
        int cut = Math.max(0, lastLines.length() - CHARACTERS_KEPT);
        lastLines = lastLines.substring(cut > 0 && Character.isLowSurrogate(lastLines.charAt(cut)) ? cut + 1 : cut);
    }

    public static Failure of(Member member, long generation, FailureReport report, Instant now) {
        return new Failure(
                generation,
                member.name(),
                member.endpoint().machine(),
                report.hung() ? Cause.HANG : Cause.CRASH,
                report.exitStatus(),
                report.lastLines(),
                now);
    }

    public static Failure lost(Member member, long generation, Instant now) {
        return new Failure(generation, member.name(), member.endpoint().machine(), Cause.LOST_MEMBER, null, "", now);
    }

    /** Whether it looks like the result of another member's end. */
    public boolean followsPeer() {
        return cause == Cause.CRASH && BROKEN_CONNECTION.matcher(lastLines).find();
    }

    /** Of failures that coincide, whether this one explains an earlier one better than that explains itself. */
    boolean explains(Failure earlier) {
        return cause == Cause.LOST_MEMBER
                ? earlier.cause != Cause.LOST_MEMBER
                : earlier.followsPeer() && !followsPeer();
    }

    public String describe() {
        return switch (cause) {
            case LOST_MEMBER -> member + " went silent";
            case HANG -> "the program of " + member + " hung";
            default -> "the program of " + member + (exitStatus == null ? " failed" : " exited with " + exitStatus);
        };
    }
}
