package dev.ballast.binding.node;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The command that Ballast started. It has Ballast's own input and output, and gets its signals. */
public final class Child {
    /** Marks the job's processes, so that ranks which a script puts in the background are still known as its own. */
    private static final String MARK = "BALLAST_BIND_ID";

    private final Process process;
    private final String id;
    private volatile boolean signalled;

    private Child(Process process, String id) {
        this.process = process;
        this.id = id;
    }

    /** The command inherits the mask of the calling thread. */
    public static Child start(List<String> command, Programs programs) {
        CompletableFuture<Child> started = new CompletableFuture<>();
        // Before the start, so that no signal falls between the two.
        Signals.onEach(signal -> started.join().passOn(signal, programs));
        String id = UUID.randomUUID().toString();
        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        builder.environment().put(MARK, id);
        try {
            started.complete(new Child(builder.start(), id));
        } catch (IOException failure) {
            throw Refusal.invalid("%s", failure.getMessage());
        }
        return started.join();
    }

    /** 128 plus the signal's number when a signal ended it, as in a shell. */
    public int exitStatus() {
        return process.onExit().join().exitValue();
    }

    int pid() {
        return (int) process.pid();
    }

    /** Whether more of its processes may yet appear on a device. */
    boolean isAtWork() {
        return process.isAlive()
                || (!signalled
                        && process.exitValue() == 0
                        && LinuxProcess.all().stream().anyMatch(this::isMarked));
    }

    /** Waits for up to this long, and less if the command ends meanwhile. */
    void pause(Duration time) throws InterruptedException {
        if (process.isAlive()) {
            process.waitFor(time.toMillis(), TimeUnit.MILLISECONDS);
        } else {
            Thread.sleep(time.toMillis());
        }
    }

    /** A process that retitles itself wipes its mark, so its ancestors count too. */
    boolean owns(LinuxProcess candidate) {
        for (Optional<LinuxProcess> each = Optional.of(candidate);
                each.isPresent();
                each = LinuxProcess.find(each.get().parent())) {
            if ((each.get().pid() == pid() && process.isAlive()) || isMarked(each.get())) {
                return true;
            }
        }
        return false;
    }

    private boolean isMarked(LinuxProcess candidate) {
        return candidate.startedWith(MARK, id);
    }

    private void passOn(String signal, Programs programs) {
        signalled = true;
        // A terminal sends Ctrl-C to the command as well, and many programs take a second one as "skip the clean-up".
        boolean hasIt = signal.equals("INT") && LinuxProcess.self().isInForeground();
        if (signal.equals("TERM")) {
            process.toHandle().destroy();
        } else if (!hasIt && process.isAlive()) {
            // The shell's own kill, because slim images have no other.
            programs.run(List.of("/bin/sh", "-c", "kill -s \"$0\" \"$1\"", signal, String.valueOf(process.pid())));
        }
    }
}
