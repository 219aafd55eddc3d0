package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Peers.Outcome;
import dev.ballast.experts.planner.Peers.Task;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Compares balance and moves with the peers' own planners, on the recorded loads. */
public final class QualityBenchmark {
    private static final List<String> VLLM = List.of("vLLM");
    private static final List<String> BEST_PEERS = List.of("vLLM", "SGLang vec", "FlashLB");

    private QualityBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        if (!Files.exists(Peers.recorded("deepseek-v3"))) {
            System.out.println("Skipped: set BALLAST_TEST_DATA to the folder of recordings.");
            return;
        }
        List<long[][]> workloads = Workloads.windows(Peers.recorded("deepseek-v3"), 1);
        List<long[][]> requests = Workloads.windows(Peers.recorded("deepseek-v2-lite-requests"), 5);
        List<long[][]> reversed = new ArrayList<>(workloads);
        Collections.reverse(reversed);
        List<long[][]> prefill = workloads.subList(3, 4);
        List<long[][]> decode = workloads.subList(11, 12);
        List<Task> tasks = List.of(
                task(prefill, 16, 256, BEST_PEERS),
                task(prefill, 32, 288, BEST_PEERS),
                new Task(new Shape(58, 256, 32, 288, 4, 8), prefill, List.of("vLLM", "SGLang vec"), 0),
                task(decode, 72, 288, BEST_PEERS),
                task(decode, 144, 288, BEST_PEERS),
                task(requests, 8, 72, VLLM),
                task(workloads, 32, 288, VLLM),
                task(reversed, 32, 288, VLLM));
        List<Map<String, Outcome>> outcomes = Peers.run(tasks, args);
        for (int index = 0; index < tasks.size(); index++) {
            Task task = tasks.get(index);
            System.out.printf(
                    "%n%s, %s%n", task.shape(), Words.count(task.windows().size(), "window"));
            if (task.windows().size() == 1) {
                compareFresh(task.shape(), task.windows().get(0), outcomes.get(index));
            } else {
                print("Ballast", Replay.ofPolicy(task.shape(), task.windows()));
                outcomes.get(index)
                        .forEach((peer, made) ->
                                print(peer, Replay.of(task.shape(), task.windows(), made.placements())));
            }
        }
    }

    private static void compareFresh(Shape shape, long[][] loads, Map<String, Outcome> peers) {
        Plan plan = new Planner(1).plan(PlanRequest.of(shape, loads));
        System.out.printf(
                Locale.ROOT,
                "  Ballast %.4f, bound %.4f%n",
                plan.balance(),
                plan.bound().balance());
        peers.forEach((peer, made) -> System.out.printf(
                Locale.ROOT,
                "  %s %.4f%n",
                peer,
                Placements.balance(loads, made.placements().get(0), shape.ranks())));
    }

    private static void print(String name, Replay replay) {
        System.out.printf(
                Locale.ROOT, "  %s %.4f on the next window, with %,d moves%n", name, replay.balance(), replay.moves());
    }

    private static Task task(List<long[][]> windows, int ranks, int slots, List<String> peers) {
        return new Task(Workloads.shape(windows.get(0), ranks, slots), windows, peers, 0);
    }
}
