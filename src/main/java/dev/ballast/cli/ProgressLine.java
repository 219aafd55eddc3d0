package dev.ballast.cli;

import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.platform.Words;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.function.LongSupplier;

/** One line that counts up in place, shown only once the work has proved long, and wiped at its end. */
final class ProgressLine implements OfflinePlan.Progress, AutoCloseable {
    private static final long QUIET_NANOS = Duration.ofMillis(500).toNanos();
    private static final long REDRAW_NANOS = Duration.ofMillis(100).toNanos();
    private static final String WIPE = "\r\033[K";

    private final PrintWriter terminal;
    private final String noun;
    private final LongSupplier nanos;
    private long nextDraw;
    private boolean drawn;

    ProgressLine(PrintWriter terminal, String noun, LongSupplier nanos) {
        this.terminal = terminal;
        this.noun = noun;
        this.nanos = nanos;
        nextDraw = nanos.getAsLong() + QUIET_NANOS;
    }

    @Override
    public synchronized void report(int done, int total) {
        long now = nanos.getAsLong();
        if (now - nextDraw >= 0) {
            terminal.print(WIPE + "planned " + done + " of " + Words.count(total, noun));
            terminal.flush();
            nextDraw = now + REDRAW_NANOS;
            drawn = true;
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
