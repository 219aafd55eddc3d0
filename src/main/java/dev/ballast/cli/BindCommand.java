package dev.ballast.cli;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.node.Binder;
import dev.ballast.binding.node.Binding.Outcome;
import dev.ballast.binding.node.Child;
import dev.ballast.binding.node.DeviceTools;
import dev.ballast.binding.node.Launcher;
import dev.ballast.binding.node.MemoryPolicy;
import dev.ballast.binding.node.NodeFailure;
import dev.ballast.binding.node.Programs;
import dev.ballast.binding.node.Watcher;
import dev.ballast.binding.tools.Inventory;
import dev.ballast.binding.topology.Allotment;
import dev.ballast.binding.topology.Allotment.Grant;
import dev.ballast.binding.topology.Allotter;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.DeviceChoice;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Binds a command before it starts, or the processes that are on the devices already. */
@Command(
        name = "bind",
        description = "Put each accelerator's processes on the cores near it.",
        sortOptions = false,
        showEndOfOptionsDelimiterInUsageHelp = true,
        footer = {
            "",
            "  ballast bind --device 3 -- python rank.py   bind one rank before it starts",
            "  ballast bind -- torchrun train.py           start a job and bind its ranks",
            "  ballast bind --watch                        bind what runs, now and later"
        })
final class BindCommand implements Callable<Integer> {
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(10_000);
    private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(100);
    private static final Duration WAIT = Duration.ofSeconds(20);
    private static final Duration WAIT_FOR_COMMAND = Duration.ofMinutes(10);

    @Parameters(paramLabel = "COMMAND", description = "The command to start, after --.")
    private List<String> arguments = new ArrayList<>();

    @Option(
            names = "--device",
            paramLabel = "N",
            split = ",",
            description =
                    "The device of COMMAND (by default that of LOCAL_RANK), or the only devices whose processes are bound.")
    private List<Integer> devices = new ArrayList<>();

    @Option(
            names = {"-app", "--application"},
            paramLabel = "WORD",
            arity = "1..*",
            description = "Start this command, split at blanks, and bind its processes as they appear on devices.")
    private List<String> application = new ArrayList<>();

    @Option(
            names = {"-t", "--time"},
            paramLabel = "SECONDS",
            description = "Wait this long before looking for processes.")
    private Duration delay = Duration.ZERO;

    @Option(
            names = "--wait",
            paramLabel = "TIME",
            description = "How long to look for processes. By default 20s, or 10m for a command.")
    private @Nullable Duration patience;

    @Option(names = "--watch", description = "Keep looking, for late and restarted ranks.")
    private boolean watch;

    @Option(names = "--interval", paramLabel = "TIME", description = "The pause between looks. By default 2s.")
    private Duration interval = Duration.ofSeconds(2);

    @Option(
            names = "--memory",
            paramLabel = "POLICY",
            description =
                    "none (default), preferred or strict: take memory from the cores' NUMA nodes. A running process has its pages moved.")
    private MemoryPolicy memory = MemoryPolicy.NONE;

    @Option(names = "--any-user", description = "Bind other users' processes too.")
    private boolean anyUser;

    @Option(names = "--trust-pids", description = "Bind pids that cannot be verified too.")
    private boolean trustPids;

    @Option(
            names = "--best-effort",
            description =
                    "If nothing can be bound, as on a host with no devices, say so and run the command all the same.")
    private boolean bestEffort;

    @Option(names = "--dry-run", description = "Show what would be bound. Start and change nothing.")
    private boolean dryRun;

    @Option(names = "--log-file", paramLabel = "FILE", description = "Also append the results to this file.")
    private @Nullable Path logFile;

    @Mixin
    private HostOptions host;

    @Spec
    private CommandSpec spec;

    /** The command, once it has started. */
    private @Nullable Child job;

    @Override
    public Integer call() throws InterruptedException {
        List<String> command = command();
        boolean beforeStart =
                !arguments.isEmpty() && (!devices.isEmpty() || System.getenv(DeviceChoice.LOCAL_RANK) != null);
        checkOptions(beforeStart);
        PrintWriter err = spec.commandLine().getErr();
        // Standard output is the command's own.
        PrintWriter out = command.isEmpty() || dryRun ? spec.commandLine().getOut() : err;
        try (BindReport report = new BindReport(out, err, host.json, logFile)) {
            try {
                HostLayout layout = host.sysfs().layout();
                DeviceTools tools = DeviceTools.find(host.programs(), host.vendors(), layout);
                Inventory found = tools.devices();
                report.note(found.notes());
                Allotter allotter = new Allotter(found.devices(), layout, host.mode);
                return beforeStart
                        ? launch(command, found.devices(), allotter, report)
                        : attach(command, tools, allotter, report);
            } catch (NodeFailure | Refusal failure) {
                if (!bestEffort) {
                    report.log(String.valueOf(failure.getMessage()));
                    throw failure;
                }
                report.note(List.of("going on without binding: " + failure.getMessage()));
                if (job == null && !command.isEmpty() && !dryRun) {
                    job = Child.start(command, host.programs());
                }
                return job == null ? ExitCode.OK : job.exitStatus();
            }
        }
    }

    private List<String> command() {
        if (!application.isEmpty() && !arguments.isEmpty()) {
            throw Refusal.invalid("give the command after -- or with -app, not both");
        }
        if (application.isEmpty()) {
            return arguments;
        }
        String line = String.join(" ", application).strip();
        if (line.isEmpty()) {
            throw Refusal.invalid("-app is blank; give it the command to start");
        }
        return List.of(line.split("\\s+", -1));
    }

    private void checkOptions(boolean beforeStart) {
        if (delay.compareTo(LONGEST_DELAY) > 0) {
            throw Refusal.invalid("--time is %d seconds; give 0 to %d", delay.toSeconds(), LONGEST_DELAY.toSeconds());
        }
        if (interval.compareTo(SHORTEST_INTERVAL) < 0) {
            throw Refusal.invalid(
                    "--interval is %s; give at least %s",
                    Durations.format(interval), Durations.format(SHORTEST_INTERVAL));
        }
        if (beforeStart && (watch || patience != null || !delay.isZero())) {
            throw Refusal.invalid(
                    "a command with --device or LOCAL_RANK is bound before it starts; leave out --time, --wait and --watch");
        }
    }

    private int launch(List<String> command, List<Device> found, Allotter allotter, BindReport report) {
        Allotment allotment = allotter.allot(Launcher.allowedCpus());
        Grant grant = allotment.grant(DeviceChoice.choose(found, devices, System.getenv()));
        report.note(allotment.notes());
        if (dryRun) {
            report.add(List.of(Launcher.plan(command, grant)));
            report.print();
            return ExitCode.OK;
        }
        Launcher.Launch launch = new Launcher(host.programs()).start(command, grant, memory);
        job = launch.child();
        report.add(List.of(launch.binding()));
        report.print();
        return launch.child().exitStatus();
    }

    private int attach(List<String> command, DeviceTools tools, Allotter allotter, BindReport report)
            throws InterruptedException {
        List<Device> found = tools.devices().devices();
        List<Integer> wanted =
                devices.isEmpty() ? found.stream().map(Device::id).toList() : DeviceChoice.check(found, devices);
        Programs programs = host.programs();
        Binder binder = new Binder(
                allotter, host.sysfs(), programs, new Binder.Rules(wanted, memory, dryRun, anyUser, trustPids));
        if (dryRun && !command.isEmpty()) {
            Allotment allotment = allotter.allot(Launcher.allowedCpus());
            report.note(allotment.notes());
            report.add(wanted.stream()
                    .map(id -> Launcher.plan(command, allotment.grant(List.of(id))))
                    .toList());
            report.print();
            return ExitCode.OK;
        }
        job = command.isEmpty() ? null : Child.start(command, programs);
        boolean printsAtOnce = watch || job != null;
        Watcher watcher = new Watcher(tools::processes, binder, interval, job, (news, notes) -> {
            report.note(notes);
            report.add(news);
            if (printsAtOnce && !news.isEmpty()) {
                report.print();
            }
        });
        try {
            look(watcher, job != null);
        } catch (NodeFailure failure) {
            if (job == null) {
                throw failure;
            }
            // The job is worth more than its binding.
            report.note(List.of("binding has stopped, and the command runs on: " + failure.getMessage()));
        } finally {
            if (!printsAtOnce) {
                report.print();
            }
        }
        boolean anyBound = report.saw(Outcome.BOUND) || report.saw(Outcome.PLANNED);
        if (!anyBound) {
            report.note(List.of(
                    "nothing was bound: no process that could be bound was seen on " + Words.naming("device", wanted)));
        }
        if (job != null) {
            return job.exitStatus();
        }
        return bestEffort || (anyBound && !report.saw(Outcome.FAILED)) ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    private void look(Watcher watcher, boolean hasCommand) throws InterruptedException {
        watcher.delay(delay);
        if (watch) {
            watcher.watch();
        } else {
            Duration byDefault = dryRun ? Duration.ZERO : hasCommand ? WAIT_FOR_COMMAND : WAIT;
            watcher.untilSettled(requireNonNullElse(patience, byDefault), hasCommand || !devices.isEmpty());
        }
    }
}
