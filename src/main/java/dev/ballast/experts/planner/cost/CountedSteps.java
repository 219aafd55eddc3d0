package dev.ballast.experts.planner.cost;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.planner.dispatch.Destinations;
import dev.ballast.experts.planner.dispatch.Senders;
import dev.ballast.experts.planner.workload.RouterGroups;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The time that {@link RoutedSteps} would give one layer if each pick were drawn by itself from known counts. It works
 * out the mean and variance of each slot's picks and each port's traffic, and draws those and not the tokens, so a large
 * batch takes no longer than a small one.
 */
public final class CountedSteps {
    /** So many steps are drawn over all layers, which leaves an error of about 0.1%. */
    private static final int STEPS = 768;

    private static final int LEAST_STEPS = 8;
    /** With no more picks in a step, slots are far from independent, so the tokens themselves are drawn. */
    private static final int FEW_PICKS = 32;
    /** The ports of a rank. */
    private static final int NETWORK_OUT = 0;

    private static final int NETWORK_IN = 1;
    private static final int LINK_OUT = 2;
    private static final int LINK_IN = 3;

    private final Destinations layer;
    private final Senders senders;
    private final Costs costs;
    private final int batch;
    private final int picks;
    private final int[] copied;
    private final int[][] choices;
    /** Of each port's copies in a step, as {@code [4 * rank + port]}. */
    private final double[] mean;

    private final double[] variance;
    private final @Nullable RouterGroups router;
    /** For each rank and then each node, how many times likelier than by chance two picks of a token are to land there. */
    private final double[] affinity;

    private double compute;
    private double exchange;
    private int drawn;

    private CountedSteps(Destinations layer, Costs costs, PlanRequest request) {
        this.layer = layer;
        this.costs = costs;
        batch = request.batch();
        picks = request.picks();
        router = request.routerGroups();
        senders = layer.senders;
        int[][] slots = layer.slots();
        copied = IntStream.range(0, slots.length)
                .filter(expert -> slots[expert].length > 1)
                .toArray();
        choices = IntStream.of(copied).mapToObj(layer::choices).toArray(int[][]::new);
        mean = new double[4 * senders.nodeOf.length];
        variance = new double[mean.length];
        affinity = new double[senders.nodeOf.length + senders.onNode.length];
    }

    /** From the request's single steps, or else its loads. The layer must have load, and every expert a copy. */
    public static StepTime time(Destinations layer, Costs costs, PlanRequest request, int index) {
        int wanted = Math.max(LEAST_STEPS, STEPS / request.shape().layers());
        if ((long) request.batch() * request.picks() <= FEW_PICKS) {
            return RoutedSteps.of(layer, costs, Draws.tokens(request, index, 4 * wanted), 0)
                    .time();
        }
        CountedSteps counted = new CountedSteps(layer, costs, request);
        List<long[]> steps = fullSteps(request, index);
        int used = Math.min(wanted / 2, steps.size());
        for (int step = 0; step < used; step++) {
            // Each layer looks at other steps, so that together they see all.
            long[] counts = steps.get((int) (((long) step * steps.size() / used + index) % steps.size()));
            counted.draw(counts, !request.steps().isEmpty(), wanted / used, index * wanted + step);
        }
        return StepTime.of(
                costs.computeFixed() + counted.compute / counted.drawn,
                costs.exchangeFixed() + counted.exchange / counted.drawn);
    }

    /** Steps that are much smaller than the batch are added up, or scaling them would magnify their noise. */
    private static List<long[]> fullSteps(PlanRequest request, int index) {
        List<long[]> steps = new ArrayList<>();
        long[] sum = new long[request.shape().experts()];
        double total = 0;
        for (long[][] step : request.steps()) {
            for (int expert = 0; expert < sum.length; expert++) {
                sum[expert] += step[index][expert];
                total += (double) step[index][expert];
            }
            if (total >= 0.75 * request.batch() * request.picks()) {
                steps.add(sum);
                sum = new long[sum.length];
                total = 0;
            }
        }
        return steps.isEmpty() ? List.of(request.loads()[index]) : steps;
    }

    private void draw(long[] counts, boolean singleStep, int steps, int seed) {
        double total = Arrays.stream(counts).asDoubleStream().sum();
        double all = (double) batch * picks;
        // A recorded step has had its luck. What is left to chance is only who sent its picks, and to which copy.
        double settled = singleStep && total >= 0.75 * all ? Math.min(1, all / total) : 0;
        double[] draws = new double[steps];
        double[] work = new double[steps];
        double[] busiest = new double[steps];
        int key = Senders.scramble(seed);
        for (int rank : senders.ranks) {
            Arrays.fill(work, 0);
            for (int slot = rank * layer.slotsPerRank; slot < (rank + 1) * layer.slotsPerRank; slot++) {
                int expert = layer.row[slot];
                double share = layer.share[slot];
                double chance = expert == Placements.EMPTY ? 0 : (double) counts[expert] / total * share;
                double left = (1 - chance) * (1 - settled * share);
                Draws.fill(
                        draws, all * chance, all * chance * left, key + (share == 1 ? expert : counts.length + slot));
                for (int step = 0; step < steps; step++) {
                    work[step] += costs.work(draws[step]);
                }
            }
            raise(busiest, work, 1);
        }
        compute += Arrays.stream(busiest).sum();
        drawn += steps;
        if (costs.exchange() != Exchange.NONE) {
            measurePorts(counts, total, settled);
            Arrays.fill(busiest, 0);
            for (int port = 0; port < mean.length; port++) {
                Draws.fill(draws, mean[port], variance[port], key - 1 - port);
                raise(busiest, draws, port % 4 < LINK_OUT ? costs.networkToken() : costs.linkToken());
            }
            exchange += Arrays.stream(busiest).sum();
        }
    }

    private static void raise(double[] highest, double[] values, double times) {
        for (int step = 0; step < highest.length; step++) {
            highest[step] = Math.max(highest[step], values[step] * times);
        }
    }

    private void measurePorts(long[] counts, double total, double settled) {
        Arrays.fill(mean, 0);
        Arrays.fill(variance, 0);
        int[][] slots = layer.slots();
        double[] common = new double[senders.nodeOf.length];
        for (int expert = 0; expert < slots.length; expert++) {
            if (slots[expert].length == 1) {
                common[slots[expert][0] / layer.slotsPerRank] += (double) counts[expert] / total;
            }
        }
        for (int group = 0; router != null && group < affinity.length; group++) {
            int size = layer.slotsPerRank * (group < common.length ? 1 : senders.ranksPerNode);
            int first = size * (group < common.length ? group : group - common.length);
            affinity[group] = router.affinity(
                    Arrays.stream(layer.row, first, Math.min(layer.row.length, first + size))
                            .filter(expert -> expert != Placements.EMPTY && slots[expert].length == 1),
                    counts);
        }
        double[] chance = new double[common.length];
        int count = senders.ranks.length;
        for (int index = 0; index < count; index++) {
            int sender = senders.ranks[index];
            System.arraycopy(common, 0, chance, 0, chance.length);
            for (int each = 0; each < copied.length; each++) {
                double weight = (double) counts[copied[each]] / total;
                int[] own = slots[copied[each]];
                if (choices[each][sender] != Senders.FREE) {
                    chance[choices[each][sender] / layer.slotsPerRank] += weight;
                }
                for (int copy = 0; choices[each][sender] == Senders.FREE && copy < own.length; copy++) {
                    chance[own[copy] / layer.slotsPerRank] += weight * senders.turnShare(copy, own.length);
                }
            }
            int tokens = RoutedSteps.firstToken(index + 1, count, batch) - RoutedSteps.firstToken(index, count, batch);
            send(sender, tokens, chance);
        }
        for (int rank = 0; rank < common.length && settled > 0; rank++) {
            settle(rank, common[rank], settled);
        }
    }

    /** Takes from the variance of what a rank receives the part that the known counts of its sole copies explain. */
    private void settle(int rank, double soleCopies, double settled) {
        double far = 1 - (double) senders.onNode[senders.nodeOf[rank]] / senders.ranks.length;
        boolean relayed = costs.exchange() == Exchange.NODE;
        double linked = relayed ? 1 - 1.0 / senders.ranksPerNode : 1 - far - 1.0 / senders.ranks.length;
        double repeats = costs.exchange() == Exchange.PICK ? 1 : missed(soleCopies, picks - 1);
        double explained = settled * batch * picks * soleCopies * (1 - soleCopies) * repeats * repeats;
        variance[4 * rank + NETWORK_IN] -= relayed ? 0 : explained * far * far;
        variance[4 * rank + LINK_IN] -= explained * linked * linked;
    }

    /** Adds a sender's tokens, each of whose picks goes to each rank with the given chance. */
    private void send(int sender, int tokens, double[] chance) {
        boolean relayed = costs.exchange() == Exchange.NODE;
        double farRivals = 0;
        for (int node = 0; node < senders.onNode.length; node++) {
            boolean near = node == senders.nodeOf[sender];
            int from = relayed ? RoutedSteps.gate(senders, sender, node) : sender;
            int port = near || relayed ? LINK_OUT : NETWORK_OUT;
            int end = Math.min(chance.length, (node + 1) * senders.ranksPerNode);
            double onNode = 0;
            double rivals = 0;
            for (int rank = node * senders.ranksPerNode; rank < end; rank++) {
                onNode += chance[rank];
                rivals += rank == from ? 0 : carry(from, rank, port, tokens, chance[rank], affinity[rank]);
            }
            if (port == LINK_OUT) {
                variance[4 * from + LINK_OUT] -= rivals * rivals * tokens * picks;
            }
            if (!near) {
                farRivals += relayed
                        ? carry(sender, from, NETWORK_OUT, tokens, onNode, affinity[chance.length + node])
                        : rivals;
            }
        }
        variance[4 * sender + NETWORK_OUT] -= farRivals * farRivals * tokens * picks;
    }

    /**
     * Adds the copies from one rank to another. Receivers compete for a token's picks, so a port that sends to several
     * varies less than their sum, by the square of the sum of what this returns.
     */
    private double carry(int from, int to, int out, int tokens, double chance, double likelier) {
        boolean eachPick = costs.exchange() == Exchange.PICK;
        double othersMiss = eachPick ? 1 : missed(chance, picks - 1);
        double copies = eachPick ? picks * chance : 1 - othersMiss * (1 - chance);
        if (router != null) {
            copies = Traffic.reach(picks * chance, picks * (picks - 1) * chance * chance * likelier, picks);
        }
        double spread = copies * (1 - (eachPick ? chance : copies));
        double rival = chance * othersMiss;
        mean[4 * from + out] += tokens * copies;
        variance[4 * from + out] += tokens * (spread + picks * rival * rival);
        mean[4 * to + out + 1] += tokens * copies;
        variance[4 * to + out + 1] += tokens * spread;
        return rival;
    }

    /** The chance that so many picks all miss. */
    static double missed(double chance, int picks) {
        double missed = 1;
        double power = 1 - chance;
        for (int left = picks; left > 0; left >>= 1) {
            missed *= (left & 1) == 0 ? 1 : power;
            power *= power;
        }
        return missed;
    }
}
