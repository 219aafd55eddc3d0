package dev.ballast.binding.node;

import dev.ballast.binding.node.Binding.Outcome;
import dev.ballast.binding.tools.DeviceProcess;
import dev.ballast.binding.topology.Allotment;
import dev.ballast.binding.topology.Allotment.Grant;
import dev.ballast.binding.topology.Allotter;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Binds running processes, with their threads and descendants. It remembers them, so a later pass reports only news. */
public final class Binder {
    /** A thread or child that is born during a pass may have copied the old mask, so passes repeat until none is new. */
    private static final int MOST_PASSES = 5;

    private final Allotter allotter;
    private final Sysfs sysfs;
    private final Kernel kernel;
    private final Rules rules;
    private final LinuxProcess self = LinuxProcess.self();
    private final Map<CpuSet, Allotment> byCpuset = new HashMap<>();
    private Map<Identity, Binding> known = Map.of();

    /** {@code devices} are the ids whose processes are wanted. */
    public record Rules(
            List<Integer> devices, MemoryPolicy memory, boolean dryRun, boolean anyUser, boolean trustPids) {}

    private record Identity(int pid, long startTime) {}

    private record Target(
            LinuxProcess process,
            List<Integer> devices,
            @Nullable String detail) {
        Identity identity() {
            return new Identity(process.pid(), process.startTime());
        }
    }

    public Binder(Allotter allotter, Sysfs sysfs, Programs programs, Rules rules) {
        if (!rules.dryRun()) {
            Kernel.requireTaskset();
        }
        this.allotter = allotter;
        this.sysfs = sysfs;
        this.kernel = new Kernel(programs);
        this.rules = rules;
    }

    /** The results that differ from those of the call before. With a {@code job}, only its processes are bound. */
    List<Binding> bind(List<DeviceProcess> listed, @Nullable Child job) {
        Map<Identity, Binding> results = new LinkedHashMap<>();
        List<Target> roots = new ArrayList<>();
        Set<Integer> onDevices = new HashSet<>();
        for (ProcessDevices claim : ProcessDevices.of(listed)) {
            Optional<LinuxProcess> found = claim.locate();
            found.ifPresent(process -> onDevices.add(process.pid()));
            if (!claim.devices().isEmpty() && Collections.disjoint(claim.devices(), rules.devices())) {
                continue;
            }
            Optional<String> objection = objection(claim, found, job);
            if (objection.isEmpty()) {
                roots.add(new Target(found.orElseThrow(), claim.devices(), claim.reason()));
            } else {
                DeviceProcess row = claim.listed();
                results.put(
                        new Identity(row.pid(), -1),
                        new Binding(
                                row.pid(),
                                row.name(),
                                claim.devices(),
                                Outcome.SKIPPED,
                                null,
                                null,
                                null,
                                objection.get()));
            }
        }
        for (int pass = 0; pass < MOST_PASSES; pass++) {
            List<Target> fresh = withDescendants(roots, onDevices).stream()
                    .filter(target -> !results.containsKey(target.identity()))
                    .toList();
            if (fresh.isEmpty()) {
                break;
            }
            fresh.forEach(target -> results.put(target.identity(), settle(target)));
        }
        List<Binding> news = results.entrySet().stream()
                .filter(result -> !result.getValue().equals(known.get(result.getKey())))
                .map(Map.Entry::getValue)
                .toList();
        known = results;
        return news;
    }

    /** Whether each of the wanted devices has a bound process now. */
    boolean coversAllDevices() {
        return known.values().stream()
                .filter(binding -> binding.outcome() == Outcome.BOUND)
                .flatMap(binding -> binding.devices().stream())
                .collect(Collectors.toSet())
                .containsAll(rules.devices());
    }

    /** The allotments' notes, for the cpusets met so far. */
    List<String> notes() {
        return byCpuset.values().stream()
                .flatMap(allotment -> allotment.notes().stream())
                .toList();
    }

    private Optional<String> objection(ProcessDevices claim, Optional<LinuxProcess> found, @Nullable Child job) {
        if (claim.devices().isEmpty()) {
            return Optional.of("the tool does not say which device it is on");
        }
        if (found.isEmpty()) {
            return Optional.of("no such process here: it has ended, or is in another pid namespace");
        }
        LinuxProcess process = found.get();
        if (job != null) {
            return job.owns(process) ? Optional.empty() : Optional.of("not started by the command");
        }
        return rules.trustPids() || claim.describes(process)
                ? Optional.empty()
                : Optional.of("cannot be verified: that pid is '%s' here, with no device open; --trust-pids binds it"
                        .formatted(process.name()));
    }

    /** A descendant that is on a device itself belongs to that device, as the ranks under a launcher do. */
    private List<Target> withDescendants(List<Target> roots, Set<Integer> onDevices) {
        Map<Integer, List<LinuxProcess>> children =
                LinuxProcess.all().stream().collect(Collectors.groupingBy(LinuxProcess::parent));
        Set<Integer> seen = new HashSet<>(onDevices);
        seen.add(self.pid());
        List<Target> targets = new ArrayList<>(roots);
        for (int next = 0; next < targets.size(); next++) {
            Target parent = targets.get(next);
            if (mayTouch(parent.process()) && parent.process().isAlive()) {
                for (LinuxProcess child : children.getOrDefault(parent.process().pid(), List.of())) {
                    if (seen.add(child.pid())) {
                        targets.add(new Target(child, parent.devices(), "child of " + child.parent()));
                    }
                }
            }
        }
        return targets;
    }

    private boolean mayTouch(LinuxProcess process) {
        return rules.anyUser() || process.user().equals(self.user());
    }

    private Binding settle(Target target) {
        LinuxProcess process = target.process();
        if (!mayTouch(process) && process.isAlive()) {
            return unbound(
                    target, Outcome.SKIPPED, null, "belongs to user " + process.user() + "; --any-user binds it");
        }
        Grant grant;
        try {
            CpuSet cpuset = sysfs.cpuset(process.cgroups()).orElseGet(allotter::online);
            grant = byCpuset.computeIfAbsent(cpuset, allotter::allot).grant(target.devices());
        } catch (Refusal noCpus) {
            return unbound(target, Outcome.SKIPPED, null, noCpus.getMessage());
        }
        if (grant.cpus().isEmpty()) {
            return unbound(target, Outcome.SKIPPED, null, "its device was not there at the start, and has no cores");
        }
        if (rules.dryRun()) {
            return unbound(target, Outcome.PLANNED, grant.cpus(), target.detail());
        }
        Binding before = known.get(target.identity());
        // Threads that the program has since pinned inside its slice stay where it put them.
        if (before != null
                && before.outcome() == Outcome.BOUND
                && grant.cpus().equals(before.cpus())
                && process.threadMasks().stream().allMatch(mask -> mask.isWithin(grant.cpus()))) {
            return before;
        }
        return apply(target, grant);
    }

    /** Only the masks read back count: taskset exits 0 on a partial grant, and 1 when a thread ends under it. */
    private Binding apply(Target target, Grant grant) {
        LinuxProcess process = target.process();
        String complaint = "";
        for (int pass = 0; pass <= MOST_PASSES; pass++) {
            Collection<CpuSet> masks = process.threadMasks();
            if (masks.isEmpty() || !process.isAlive()) {
                return unbound(target, Outcome.SKIPPED, null, "it has ended");
            }
            Optional<CpuSet> stray =
                    masks.stream().filter(mask -> !mask.equals(grant.cpus())).findFirst();
            if (stray.isEmpty()) {
                String memory =
                        rules.memory() == MemoryPolicy.NONE ? null : kernel.moveMemory(process.pid(), grant.nodes());
                return new Binding(
                        process.pid(),
                        process.name(),
                        target.devices(),
                        Outcome.BOUND,
                        grant.cpus(),
                        masks.size(),
                        memory,
                        target.detail());
            }
            if (pass < MOST_PASSES) {
                Programs.Result result = kernel.bindAllThreads(process.pid(), grant.cpus());
                complaint = result.ok() ? "a thread's mask reads back as " + stray.get() : result.complaint();
            }
        }
        return unbound(target, Outcome.FAILED, grant.cpus(), complaint);
    }

    private static Binding unbound(Target target, Outcome outcome, @Nullable CpuSet cpus, @Nullable String detail) {
        return new Binding(
                target.process().pid(), target.process().name(), target.devices(), outcome, cpus, null, null, detail);
    }
}
