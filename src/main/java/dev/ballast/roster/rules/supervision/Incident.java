package dev.ballast.roster.rules.supervision;

import dev.ballast.roster.rules.generations.Generation;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Something that cost a run time. */
public record Incident(
        @Schema(description = "Rises with each incident of the job")
        long number,

        long generation,
        Cause cause,

        @Schema(description = "Null unless it is one member's") @Nullable
        String member,

        @Nullable Integer rank,
        @Nullable String host,

        @Schema(description = "Who may be at fault, where no single member could be blamed")
        List<String> suspects,

        String reason,
        @Nullable Integer exitStatus,

        @Schema(description = "The step that training had reached") @Nullable
        Long step,

        @Schema(description = "The end of the error output or, after a hang, the stacks")
        String lastLines,

        @Schema(description = "When training last went on as usual")
        Instant startedAt,

        @Schema(description = "Null while it still costs time") @Nullable
        Instant endedAt,

        @Schema(description = "With the restart, and the steps that were done again")
        double lostSeconds) {

    /** It has no number until it is opened. */
    static Incident of(
            Generation generation,
            Cause cause,
            @Nullable String member,
            String reason,
            @Nullable Long step,
            Instant startedAt) {
        Integer rank = member == null ? null : generation.rankOf(member);
        String host = member == null ? null : generation.hostOf(member);
        return new Incident(
                0,
                generation.number(),
                cause,
                member,
                rank,
                host,
                List.of(),
                reason,
                null,
                step,
                "",
                startedAt,
                null,
                0);
    }

    /** The same stretch of time, now known to be due to this failure. */
    Incident dueTo(Failure failure, String why) {
        boolean known = failure.suspects().isEmpty();
        return new Incident(
                number,
                generation,
                failure.cause(),
                known ? failure.member() : null,
                known ? failure.rank() : null,
                known ? failure.host() : null,
                failure.suspects(),
                why,
                failure.exitStatus(),
                step,
                failure.lastLines().isEmpty() ? lastLines : failure.lastLines(),
                startedAt,
                endedAt,
                lostSeconds);
    }

    /** With what changes while it is open. */
    private Incident with(long id, List<String> names, String text, @Nullable Instant end, double seconds) {
        return new Incident(
                id,
                generation,
                cause,
                member,
                rank,
                host,
                names,
                reason,
                exitStatus,
                step,
                text,
                startedAt,
                end,
                seconds);
    }

    Incident numbered(long id) {
        return with(id, suspects, lastLines, endedAt, lostSeconds);
    }

    Incident among(List<String> names) {
        return with(number, Failure.fewOf(names), lastLines, endedAt, lostSeconds);
    }

    Incident showing(String text) {
        return with(number, suspects, Failure.tail(text), endedAt, lostSeconds);
    }

    Incident costing(double moreSeconds) {
        return with(number, suspects, lastLines, endedAt, Goodput.rounded(lostSeconds + moreSeconds));
    }

    Incident ended(Instant at) {
        return with(number, suspects, lastLines, at.isBefore(startedAt) ? startedAt : at, lostSeconds);
    }

    List<String> names() {
        return member == null ? suspects : List.of(member);
    }

    /** Whether it stops training, where a straggler only slows it. */
    boolean stalls() {
        return cause != Cause.STRAGGLER;
    }

    /** Whether a program was started again because of it. */
    boolean restarted() {
        return cause == Cause.CRASH || exitStatus != null;
    }
}
