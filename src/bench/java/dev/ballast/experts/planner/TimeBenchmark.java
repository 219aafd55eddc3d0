package dev.ballast.experts.planner;

import dev.ballast.experts.planner.Deployment.Outcome;
import dev.ballast.experts.planner.Peers.Task;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The predicted time of a layer's step on each next workload, under Ballast and under the planner that the engines share. */
public final class TimeBenchmark {
    private TimeBenchmark() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        if (!Files.exists(Peers.recorded("deepseek-v3"))) {
            System.out.println("Skipped: set BALLAST_TEST_DATA to the folder of recordings.");
            return;
        }
        List<long[][]> recorded = Workloads.windows(Peers.recorded("deepseek-v3"), 1);
        List<Task> tasks = new ArrayList<>();
        for (Deployment deployment : Deployment.values()) {
            Shape shape = deployment.shape;
            Shape tied = new Shape(shape.layers(), shape.experts(), shape.ranks(), shape.slots(), shape.nodes(), 8);
            tasks.add(new Task(tied, deployment.workloads(recorded), List.of("vLLM"), 0));
            tasks.add(new Task(shape, deployment.workloads(recorded), List.of("vLLM"), 0));
        }
        List<Map<String, Peers.Outcome>> planned = Peers.run(tasks, args);
        for (Deployment deployment : Deployment.values()) {
            List<long[][]> workloads = deployment.workloads(recorded);
            List<int[][]> initial = Collections.nCopies(workloads.size(), Placements.initial(deployment.shape));
            System.out.printf("%n%s, %s%n", deployment, deployment.costs);
            print("No balancing", deployment.outcome(workloads, Dispatch.HASH, initial, plan -> null));
            // vLLM hashes. SGLang takes turns where it gathers tokens, and otherwise the nearest copy.
            for (Dispatch dispatch : List.of(
                    Dispatch.HASH, deployment.costs.exchange() == Exchange.NONE ? Dispatch.EVEN : Dispatch.NEAREST)) {
                for (int untied = 0; untied < 2; untied++) {
                    List<int[][]> placements = planned.get(2 * deployment.ordinal() + untied)
                            .get("vLLM")
                            .placements();
                    print(
                            "Engines, " + dispatch + (untied == 0 ? ", tied" : ""),
                            deployment.outcome(workloads, dispatch, placements, plan -> null));
                }
            }
            print("Ballast", deployment.ballast(workloads));
        }
    }

    private static void print(String name, Outcome outcome) {
        List<Long> each = outcome.times().stream().map(Math::round).toList();
        System.out.printf(
                Locale.ROOT,
                "  %-24s %5.0f us, of %s; %,d moves after the first plan%n",
                name,
                outcome.mean(),
                each,
                outcome.laterMoves());
    }
}
