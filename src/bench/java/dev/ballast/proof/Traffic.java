package dev.ballast.proof;

import dev.ballast.testing.Api;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Runs the clients of all features until it is stopped. */
final class Traffic implements AutoCloseable {
    private final History history;
    private final List<Workload> workloads;
    private final List<Thread> threads = new ArrayList<>();
    private volatile boolean going = true;
    private volatile boolean easy;

    Traffic(List<Api> replicas, History history) {
        this.history = history;
        Client client = new Client(replicas, history);
        workloads = List.of(
                new LoadWorkload(client, history),
                new RearrangementWorkload(client, history),
                new TriggerWorkload(client, history),
                new CycleWorkload(client, history),
                new TrialWorkload(client, history),
                new RosterWorkload(client, history),
                new CollectiveWorkload(client, history),
                new FederationWorkload(client, history),
                new AsynchronousFederationWorkload(client, history),
                new HostWorkload(client, history));
        workloads.forEach(workload -> workload.clients().forEach(step -> threads.add(new Thread(() -> repeat(step)))));
        for (Thread thread : threads) {
            thread.setDaemon(true);
            thread.start();
        }
    }

    Set<String> ledgers() {
        return workloads.stream().map(Workload::ledger).collect(Collectors.toSet());
    }

    /** Slow traffic leaves the cores to a server that is starting. */
    void takeItEasy(boolean slow) {
        easy = slow;
    }

    void stopAndAudit() throws InterruptedException {
        close();
        for (Thread thread : threads) {
            thread.join();
        }
        workloads.forEach(Workload::audit);
    }

    @Override
    public void close() {
        going = false;
    }

    private void repeat(Runnable step) {
        while (going) {
            try {
                step.run();
            } catch (AssertionError | RuntimeException failure) {
                history.add(new Fact.Surprise(failure.toString()));
                System.err.println(failure);
                pause(1000);
            }
            pause(20);
            for (int rests = 0; easy && going && rests < 20; rests++) {
                pause(100);
            }
        }
    }

    /** For up to twice as long, at random. */
    static void pause(int millis) {
        LockSupport.parkNanos(
                TimeUnit.MILLISECONDS.toNanos(ThreadLocalRandom.current().nextInt(2 * millis)));
    }

    /** A job keeps only its newest skipped rearrangements, so an audit cannot count on finding one. */
    static boolean isSkipped(JsonNode rearrangement) {
        return rearrangement.get("state").asString().equals("SKIPPED");
    }

    /** Loads that mostly call for another placement. */
    static long[][] skewedLoads(int layers, int experts) {
        return Stream.generate(() -> ThreadLocalRandom.current()
                        .longs(experts, 1, 32)
                        .map(root -> root * root)
                        .toArray())
                .limit(layers)
                .toArray(long[][]::new);
    }
}
