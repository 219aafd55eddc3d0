package dev.ballast.cli;

import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.platform.Words;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Shown only once the work has proved long. On a terminal it is one line that counts up in place and is wiped at the
 * end. A log gets a new line now and then.
 */
final class ProgressLine implements OfflinePlan.Progress, AutoCloseable {
    private static final long QUIET_NANOS = Duration.ofMillis(500).toNanos();
    private static final long REDRAW_NANOS = Duration.ofMillis(100).toNanos();
    private static final long LOG_NANOS = Duration.ofSeconds(5).toNanos();
    private static final String WIPE = "\r\033[K";

    private final PrintWriter terminal;
    private final boolean inPlace;
    private final String noun;
    private final LongSupplier nanos;
    private long nextDraw;
    private boolean drawn;

    ProgressLine(PrintWriter terminal, boolean inPlace, String noun, LongSupplier nanos) {
        this.terminal = terminal;
        this.inPlace = inPlace;
        this.noun = noun;
        this.nanos = nanos;
        nextDraw = nanos.getAsLong() + (inPlace ? QUIET_NANOS : LOG_NANOS);
    }

    @Override
    public synchronized void report(int done, int total) {
        long now = nanos.getAsLong();
        if (now - nextDraw >= 0) {
            String text = "planned " + done + " of " + Words.count(total, noun);
            terminal.print(inPlace ? WIPE + text : "ballast: " + text + "\n");
            terminal.flush();
            nextDraw = now + (inPlace ? REDRAW_NANOS : LOG_NANOS);
            drawn = inPlace;
        }
    }

    @Override
    public synchronized void close() {
        if (drawn) {
            terminal.print(WIPE);
            terminal.flush();
        }
    }
}
