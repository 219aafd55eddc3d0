package dev.ballast.binding.node;

import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.binding.tools.Inventory;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks for processes on the devices again and again, and has each bound as soon as it is seen. */
public final class Watcher {
    private static final int MOST_FAILURES_IN_A_ROW = 3;

    private final Supplier<Inventory> processes;
    private final Binder binder;
    private final Duration interval;
    private final @Nullable Child job;
    private final Listener listener;

    /** Hears of each look: the results that are new, and all its notes. */
    public interface Listener {
        void looked(List<Binding> news, List<String> notes);
    }

    /** {@code job} is the command that Ballast started, if any. Looking ends when it does. */
    public Watcher(
            Supplier<Inventory> processes, Binder binder, Duration interval, @Nullable Child job, Listener listener) {
        this.processes = processes;
        this.binder = binder;
        this.interval = interval;
        this.job = job;
        this.listener = listener;
    }

    public void delay(Duration time) throws InterruptedException {
        long end = System.nanoTime() + time.toNanos();
        for (long left = time.toNanos(); left > 0 && goesOn(); left = end - System.nanoTime()) {
            pause(Duration.ofNanos(Math.min(left, interval.toNanos())));
        }
    }

    /**
     * Until a look finds no new process on a device after something was bound, or for {@code limit} at most. With
     * {@code everyDevice} it also waits for a process on each of the wanted devices.
     */
    public void untilSettled(Duration limit, boolean everyDevice) throws InterruptedException {
        long end = System.nanoTime() + limit.toNanos();
        Set<Integer> before = Set.of();
        while (true) {
            Set<Integer> now = look();
            boolean settled = !now.isEmpty() && before.containsAll(now) && (!everyDevice || binder.coversAllDevices());
            long left = end - System.nanoTime();
            if (settled || left <= 0) {
                return;
            }
            before = now;
            pause(Duration.ofNanos(Math.min(left, interval.toNanos())));
            if (!goesOn()) {
                return;
            }
        }
    }

    /** A tool may stumble while a rank restarts, so only failures in a row end the watch. */
    public void watch() throws InterruptedException {
        int failures = 0;
        while (goesOn()) {
            try {
                look();
                failures = 0;
            } catch (NodeFailure failure) {
                if (++failures == MOST_FAILURES_IN_A_ROW) {
                    throw failure;
                }
                listener.looked(List.of(), List.of(String.valueOf(failure.getMessage())));
            }
            pause(interval);
        }
    }

    /** Returns the pids that the tool listed. */
    private Set<Integer> look() {
        Inventory now = processes.get();
        if (!now.listsProcesses()) {
            throw new NodeFailure(
                    "the tool does not list its processes, so bind at the start instead: ballast bind --device N -- COMMAND. "
                            + String.join("; ", now.notes()));
        }
        List<Binding> news = binder.bind(now.processes(), job);
        listener.looked(
                news,
                Stream.concat(now.notes().stream(), binder.notes().stream()).toList());
        return now.processes().stream().map(DeviceProcess::pid).collect(Collectors.toSet());
    }

    private boolean goesOn() {
        return job == null || job.isAtWork();
    }

    private void pause(Duration time) throws InterruptedException {
        if (job == null) {
            Thread.sleep(time.toMillis());
        } else {
            job.pause(time);
        }
    }
}
