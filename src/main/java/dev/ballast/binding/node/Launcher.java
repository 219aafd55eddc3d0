package dev.ballast.binding.node;

import dev.ballast.binding.node.Binding.Outcome;
import dev.ballast.binding.topology.Allotment.Grant;
import dev.ballast.binding.topology.CpuSet;
import java.util.List;
import java.util.stream.Stream;

/** Starts a command on its cores, so that all its threads, children and pages are in place from the first instruction. */
public final class Launcher {
    private final Programs programs;
    private final Kernel kernel;

    public record Launch(Child child, Binding binding) {}

    public Launcher(Programs programs) {
        this.programs = programs;
        this.kernel = new Kernel(programs);
    }

    /** The CPUs that a command started from here may use. */
    public static CpuSet allowedCpus() {
        return LinuxProcess.maskOfCallingThread();
    }

    public static Binding plan(List<String> command, Grant grant) {
        return new Binding(null, command.get(0), grant.devices(), Outcome.PLANNED, grant.cpus(), null, null, null);
    }

    /** Binds the calling thread, whose mask is read back before the command can inherit it. */
    public Launch start(List<String> command, Grant grant, MemoryPolicy memory) {
        Kernel.requireTaskset();
        Kernel.MemoryPlan plan = kernel.planMemory(memory, grant.nodes());
        Programs.Result result = kernel.bindThread(LinuxProcess.callingThread(), grant.cpus());
        CpuSet granted = LinuxProcess.maskOfCallingThread();
        if (!granted.equals(grant.cpus())) {
            throw new NodeFailure("the command was not started: it needs CPUs %s, but the mask is %s (taskset: %s)"
                    .formatted(grant.cpus(), granted, result.complaint()));
        }
        Child child = Child.start(
                Stream.concat(plan.prefix().stream(), command.stream()).toList(), programs);
        return new Launch(
                child,
                new Binding(
                        child.pid(),
                        command.get(0),
                        grant.devices(),
                        Outcome.BOUND,
                        granted,
                        null,
                        plan.outcome(),
                        null));
    }
}
