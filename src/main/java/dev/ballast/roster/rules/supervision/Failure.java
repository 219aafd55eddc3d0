package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Member;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What went wrong with one member. */
public record Failure(
        long generation,
        String member,
        @Nullable Integer rank,
        String host,
        Cause cause,
        @Nullable Integer exitStatus,

        @Schema(description = "The end of its error output, its error file or, after a hang, its stacks")
        String lastLines,

        Instant at,

        @Schema(description = "Who may be at fault, where no single member could be blamed. Nobody is then charged")
        List<String> suspects) {
    private static final int CHARACTERS_KEPT = 4000;
    private static final int SUSPECTS_KEPT = 32;

    /** What Gloo, NCCL and torch's store say when the other end has gone. */
    private static final Pattern BROKEN_CONNECTION = Pattern.compile(
            "connection (closed|reset) by (remote )?peer|connection was likely closed|broken pipe|ncclRemoteError"
                    + "|remote process exited",
            Pattern.CASE_INSENSITIVE);

    /** What they, and Ascend's HCCL, say when the other end never came. */
    private static final Pattern TIMEOUT = Pattern.compile(
            "collective operation timeout|timed out waiting \\d+ms for (send|recv)|application timeout caused pair closure"
                    + "|wait timeout after \\d+ms|socket timeout|client socket has timed out|seconds waiting for clients"
                    + "|failed to pass monitoredBarrier|due to a collective timeout|notify register times out",
            Pattern.CASE_INSENSITIVE);

    private static final Pattern ERROR_LINE = Pattern.compile("\\w(Error|Exception)\\b");

    /** Earlier releases stored no suspects. */
    public Failure {
        lastLines = tail(lastLines);
        suspects = suspects == null ? List.of() : fewOf(suspects);
    }

    static String tail(String text) {
        int cut = Math.max(0, text.length() - CHARACTERS_KEPT);
        return text.substring(cut > 0 && Character.isLowSurrogate(text.charAt(cut)) ? cut + 1 : cut);
    }

    static List<String> fewOf(List<String> names) {
        return names.stream().distinct().limit(SUSPECTS_KEPT).toList();
    }

    public static Failure of(Member member, Generation generation, FailureReport report, Instant now) {
        return new Failure(
                requireNonNullElse(report.generation(), generation.number()),
                member.name(),
                generation.rankOf(member.name()),
                member.endpoint().machine(),
                report.hung() ? Cause.HANG : Cause.CRASH,
                report.exitStatus(),
                report.lastLines(),
                now,
                List.of());
    }

    /** For a member that has reported no failure itself. */
    public static Failure found(Member member, Generation generation, Cause cause, String lastLines, Instant now) {
        return new Failure(
                generation.number(),
                member.name(),
                generation.rankOf(member.name()),
                member.endpoint().machine(),
                cause,
                null,
                lastLines,
                now,
                List.of());
    }

    Failure among(List<String> names) {
        return new Failure(generation, member, rank, host, cause, exitStatus, lastLines, at, names);
    }

    /** Whether it looks like the result of another member's end or hang. */
    public boolean followsPeer() {
        return BROKEN_CONNECTION.matcher(lastLines).find() || timedOut();
    }

    boolean timedOut() {
        return TIMEOUT.matcher(lastLines).find();
    }

    /** Of failures that coincide, whether this one explains an earlier one better than that explains itself. */
    boolean explains(Failure earlier) {
        if (cause == Cause.LOST_MEMBER) {
            return earlier.cause != Cause.LOST_MEMBER;
        }
        return earlier.followsPeer() && (!followsPeer() || (suspects.isEmpty() && !earlier.suspects.isEmpty()));
    }

    /** Whether another member crashed in the same way, which points at the program and not at a host. */
    boolean repeats(Failure earlier) {
        return cause == Cause.CRASH
                && earlier.cause == Cause.CRASH
                && !member.equals(earlier.member)
                && !followsPeer()
                && Objects.equals(exitStatus, earlier.exitStatus)
                && gist().equals(earlier.gist());
    }

    /** The line that names the error, without the numbers that differ between ranks. */
    private String gist() {
        List<String> lines = lastLines.lines().toList();
        return lines.stream()
                .filter(line -> ERROR_LINE.matcher(line).find())
                .reduce((earlier, later) -> later)
                .orElse(lines.isEmpty() ? "" : lines.get(lines.size() - 1))
                .replaceAll("\\d", "");
    }

    public String describe() {
        String ended = exitStatus == null ? " failed" : " exited with " + exitStatus;
        if (cause == Cause.LOST_MEMBER) {
            return member + " went silent";
        }
        if (suspects.isEmpty()) {
            return "the program of " + member + (cause == Cause.HANG ? " hung" : ended);
        }
        if (cause == Cause.HANG) {
            return describeStall(suspects);
        }
        return followsPeer()
                ? "the program of " + member + ended + " after losing touch with a peer"
                : "the programs of " + Words.list(suspects) + ended + " in the same way";
    }

    static String describeStall(List<String> suspects) {
        return "steps stood still at " + Words.list(suspects) + ", and nothing shows who held up the others";
    }
}
