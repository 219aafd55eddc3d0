package dev.ballast.experts.planner;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Loads for tests and benchmarks: generated ones, and recorded traces. */
final class Workloads {
    private Workloads() {}

    /** Generated: log-normal around 1,000 tokens. At a skew of 0.8 the hottest of 256 takes some 8 times the mean. */
    static long[][] skewed(Random random, int layers, int experts, double skew) {
        long[][] even = new long[layers][experts];
        for (long[] row : even) {
            Arrays.fill(row, 1000);
        }
        return disturbed(random, even, skew);
    }

    /** Generated: each count times its own log-normal factor. */
    static long[][] disturbed(Random random, long[][] loads, double spread) {
        return Arrays.stream(loads)
                .map(row -> Arrays.stream(row)
                        .map(count -> Math.round((double) count * StrictMath.exp(spread * random.nextGaussian())))
                        .toArray())
                .toArray(long[][]::new);
    }

    /**
     * Generated: each run of tokens has one of several topics, and a topic's own experts take most of its picks. The
     * topics are the same for every call with the same shape.
     */
    static Routing routing(Random random, Shape shape, int picks, int tokens, int run, int batch) {
        int topics = Math.max(1, shape.experts() / picks / 2);
        List<List<Integer>> orders = new ArrayList<>();
        for (int layer = 0; layer < shape.layers(); layer++) {
            orders.add(
                    new ArrayList<>(IntStream.range(0, shape.experts()).boxed().toList()));
            Collections.shuffle(orders.get(layer), new Random(layer));
        }
        short[] experts = new short[tokens * shape.layers() * picks];
        int topic = 0;
        for (int token = 0, at = 0; token < tokens; token++) {
            topic = token % run == 0 ? random.nextInt(topics) : topic;
            for (List<Integer> order : orders) {
                BitSet picked = new BitSet();
                while (picked.cardinality() < picks) {
                    double any = random.nextDouble();
                    picked.set(order.get(
                            random.nextInt(10) < 7
                                    ? (topic + topics * random.nextInt(2 * picks)) % order.size()
                                    : (int) (any * any * order.size())));
                }
                for (int expert = picked.nextSetBit(0); expert >= 0; expert = picked.nextSetBit(expert + 1)) {
                    experts[at++] = (short) expert;
                }
            }
        }
        return new Routing(shape.layers(), picks, experts, batch);
    }

    /** Generated: each pick is drawn by itself from the loads. */
    static Routing drawn(Random random, long[][] loads, int picks, int tokens, int batch) {
        short[] experts = new short[tokens * loads.length * picks];
        for (int layer = 0; layer < loads.length; layer++) {
            long[] upTo = loads[layer].clone();
            Arrays.parallelPrefix(upTo, Long::sum);
            for (int pick = 0; pick < tokens * picks; pick++) {
                int found = Arrays.binarySearch(upTo, 1 + random.nextLong(upTo[upTo.length - 1]));
                experts[(pick / picks * loads.length + layer) * picks + pick % picks] =
                        (short) (found < 0 ? -found - 1 : found);
            }
        }
        return new Routing(loads.length, picks, experts, batch);
    }

    static List<long[][]> steps(Routing routing, int experts) {
        return IntStream.range(0, routing.tokens() / routing.batch())
                .mapToObj(step -> routing.range(step * routing.batch(), (step + 1) * routing.batch())
                        .counts(experts))
                .toList();
    }

    /** The sums of each so many steps of a recorded trace. */
    static List<long[][]> windows(Path trace, int steps) {
        JsonMapper json = new JsonMapper();
        List<long[][]> windows = new ArrayList<>();
        int seen = 0;
        for (JsonNode step : json.readTree(trace).get("steps")) {
            long[][] loads = json.treeToValue(step.get("load"), long[][].class);
            windows.add(seen++ % steps == 0 ? loads : blend(1, windows.remove(windows.size() - 1), 1, loads));
        }
        return windows.subList(0, seen / steps);
    }

    static long[][] blend(double times, long[][] loads, double otherTimes, long[][] other) {
        long[][] blend = new long[loads.length][loads[0].length];
        for (int layer = 0; layer < loads.length; layer++) {
            for (int expert = 0; expert < loads[0].length; expert++) {
                blend[layer][expert] =
                        Math.round(times * (double) loads[layer][expert] + otherTimes * (double) other[layer][expert]);
            }
        }
        return blend;
    }

    static Shape shape(long[][] loads, int ranks, int slots) {
        return new Shape(loads.length, loads[0].length, ranks, slots, 1, 0);
    }
}
