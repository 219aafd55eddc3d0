package dev.ballast.experts.planner.cost;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.planner.dispatch.Destinations;
import dev.ballast.experts.planner.dispatch.Senders;
import java.util.Arrays;

/** Times one layer by sending each recorded token as the engine would. This is the definition of a step's time. */
public final class RoutedSteps {
    private final Destinations layer;
    private final Costs costs;
    private final Senders senders;
    private final int[][] slots;
    private final int[][] choices;
    private final short[] picked;
    private final int picks;
    private final int batch;
    private final int[] rankOf;
    private final int[] picksIn;
    /** The copies of tokens through each rank's ports, out and in side by side. */
    private final int[] network;

    private final int[] link;
    /** The token that reached each rank, and each node, last. */
    private final int[] lastOnRank;

    private final int[] lastOnNode;

    private RoutedSteps(Destinations layer, Costs costs, Routing routing, int index) {
        this.layer = layer;
        this.costs = costs;
        senders = layer.senders;
        slots = layer.slots();
        choices = new int[slots.length][];
        Arrays.setAll(choices, expert -> slots[expert].length > 1 ? layer.choices(expert) : slots[expert]);
        picked = routing.ofLayer(index);
        picks = routing.picks();
        batch = routing.stepTokens();
        rankOf = new int[layer.row.length];
        Arrays.setAll(rankOf, slot -> slot / layer.slotsPerRank);
        picksIn = new int[layer.row.length];
        network = new int[2 * senders.nodeOf.length];
        link = new int[network.length];
        lastOnRank = new int[senders.nodeOf.length];
        lastOnNode = new int[senders.onNode.length];
        Arrays.fill(lastOnRank, -1);
        Arrays.fill(lastOnNode, -1);
    }

    /**
     * A layer's mean step.
     *
     * @param picks the picks of the mean rank
     * @param crossings the copies that go between nodes, for each token
     */
    public record Mean(StepTime time, double picks, double crossings) {}

    /** Tokens after the last whole step are left out. Every expert must have a copy. */
    public static Mean of(Destinations layer, Costs costs, Routing routing, int index) {
        RoutedSteps routed = new RoutedSteps(layer, costs, routing, index);
        int steps = routing.tokens() / routed.batch;
        double compute = 0;
        double exchange = 0;
        double picks = 0;
        double crossings = 0;
        for (int step = 0; step < steps; step++) {
            routed.send(step);
            compute += routed.busiestRank();
            exchange += Math.max(most(routed.network) * costs.networkToken(), most(routed.link) * costs.linkToken());
            picks += Arrays.stream(routed.picksIn).sum();
            crossings += Arrays.stream(routed.network).sum() / 2.0;
        }
        return new Mean(
                StepTime.of(costs.computeFixed() + compute / steps, costs.exchangeFixed() + exchange / steps),
                picks / steps / layer.senders.ranks.length,
                crossings / steps / routed.batch);
    }

    /** The first of a step's tokens that a sender gets, when they are dealt in equal runs. */
    static int firstToken(int sender, int senders, int batch) {
        return (int) (((long) sender * batch + senders - 1) / senders);
    }

    /** The rank of a node on which a sender's tokens land, under {@link Exchange#NODE}. */
    static int gate(Senders senders, int sender, int node) {
        return Math.min(senders.nodeOf.length - 1, node * senders.ranksPerNode + sender % senders.ranksPerNode);
    }

    private void send(int step) {
        Arrays.fill(picksIn, 0);
        Arrays.fill(network, 0);
        Arrays.fill(link, 0);
        int count = senders.ranks.length;
        int[] gates = new int[senders.onNode.length];
        for (int index = 0; index < count; index++) {
            int sender = senders.ranks[index];
            Arrays.setAll(gates, node -> gate(senders, sender, node));
            int first = firstToken(index, count, batch);
            int end = firstToken(index + 1, count, batch);
            for (int place = first; place < end; place++) {
                int token = step * batch + place;
                for (int pick = token * picks; pick < (token + 1) * picks; pick++) {
                    if (picked[pick] == Routing.NOWHERE) {
                        continue;
                    }
                    int[] own = slots[picked[pick]];
                    int slot = own.length == 1 ? own[0] : choices[picked[pick]][sender];
                    if (slot == Senders.FREE) {
                        slot = own[senders.turn(place, place - first, pick, own.length)];
                    }
                    picksIn[slot]++;
                    carry(token, sender, rankOf[slot], gates);
                }
            }
        }
    }

    private void carry(int token, int sender, int rank, int[] gates) {
        Exchange unit = costs.exchange();
        if (unit == Exchange.NONE || (unit != Exchange.PICK && lastOnRank[rank] == token)) {
            return;
        }
        lastOnRank[rank] = token;
        int node = senders.nodeOf[rank];
        if (unit == Exchange.NODE) {
            count(network, lastOnNode[node] == token ? gates[node] : sender, gates[node]);
            lastOnNode[node] = token;
            count(link, gates[node], rank);
        } else {
            count(node == senders.nodeOf[sender] ? link : network, sender, rank);
        }
    }

    private static void count(int[] ports, int from, int to) {
        int copies = from == to ? 0 : 1;
        ports[2 * from] += copies;
        ports[2 * to + 1] += copies;
    }

    private double busiestRank() {
        double busiest = 0;
        for (int first = 0; first < picksIn.length; first += layer.slotsPerRank) {
            double work = 0;
            for (int slot = first; slot < first + layer.slotsPerRank; slot++) {
                work += costs.work(picksIn[slot]);
            }
            busiest = Math.max(busiest, work);
        }
        return busiest;
    }

    private static int most(int[] ports) {
        return Arrays.stream(ports).max().orElse(0);
    }
}
