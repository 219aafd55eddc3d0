package dev.ballast.experts.rules;

/** One of a job's timers. Its kind is stored, so it must never be renamed. */
public record TimerName(String kind, String holder) {
    /** The job's only timer of that kind. */
    public static TimerName of(String kind) {
        return new TimerName(kind, "");
    }
}
