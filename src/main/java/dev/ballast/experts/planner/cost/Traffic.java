package dev.ballast.experts.planner.cost;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.bound.TimeBound;
import dev.ballast.experts.planner.cost.SlotSums.Copy;
import dev.ballast.experts.planner.dispatch.Lanes;
import dev.ballast.experts.planner.layer.Copies;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.workload.Demand;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The expected traffic of one layer's ports. What a port receives follows from the slots behind it. What it sends is
 * taken to be the same for all senders of a node.
 */
final class Traffic {
    /** Links are left out if the most that a rank could get over them takes less than this part of the network's time. */
    private static final double IDLE_LINKS = 0.8;

    /** The part of an expert's traffic that a change must be able to lose, to find better company for it. */
    private static final double BARRIER = 0.03;

    final Busiest busiest;
    private final Undoable sums;
    private final Exchange unit;
    private final int picks;
    private final RankDomains domains;
    private final Demand demand;
    private final Lanes step;
    private final int nodes;
    /** What each pick adds to a sender's variance because the experts' popularity varies, for all senders at once. */
    private final double drift;

    /** Whether it is known which picks can share a copy of their token. */
    private final boolean paired;
    /** The tokens of one sender. */
    private final double tokens;

    private final @Nullable Ports network;
    private final @Nullable Ports links;
    /** Those of the two that can be the busiest. */
    private final Ports[] both;
    /** The picks that each slot gets from its own node, and their sums by node. */
    private final int homeOfSlot;

    private final int homeOfNode;

    Traffic(Undoable sums, Costs costs, int picks, RankDomains domains, Demand demand) {
        this.sums = sums;
        this.picks = picks;
        this.domains = domains;
        this.demand = demand;
        unit = costs.exchange();
        paired = demand.together != null && unit != Exchange.PICK;
        step = domains.senders.step();
        nodes = domains.senders.onNode.length;
        tokens = demand.total / picks / domains.ranks;
        drift = Arrays.stream(demand.common).sum() / demand.total / domains.ranks;
        homeOfSlot = sums.allocate(domains.slots);
        homeOfNode = sums.allocate(nodes);
        boolean spansNodes = domains.nodeEnd[0] < domains.ranks && costs.networkToken() > 0;
        double[] chances = Arrays.stream(demand.mean)
                .map(mean -> mean / demand.total)
                .sorted()
                .toArray();
        double leastAway = TimeBound.away(chances, domains.slots - chances.length, 1.0 / nodes)
                / (unit == Exchange.PICK ? 1 : picks);
        double mostNear = 1 + chances[chances.length - 1] * domains.ranks / nodes;
        boolean linksBind =
                costs.linkToken() * mostNear > (spansNodes ? IDLE_LINKS * leastAway * costs.networkToken() : 0);
        int entries = domains.ranks + nodes;
        double[] members = new double[2 * entries];
        network = spansNodes ? new Ports(true, costs.networkToken(), 0, members) : null;
        links = linksBind ? new Ports(false, costs.linkToken(), entries, members) : null;
        both = Stream.of(network, links).filter(Objects::nonNull).toArray(Ports[]::new);
        Ports busier = Stream.of(both)
                .max(Comparator.comparingDouble(ports -> ports.typicalMean))
                .orElseThrow();
        busiest = new Busiest(sums, members, domains.ranks, busier.typicalMean, busier.typicalVariance);
    }

    static boolean dependsOnPlacement(Costs costs, RankDomains domains) {
        boolean spansNodes = domains.nodeEnd[0] < domains.ranks;
        return costs.exchange() != Exchange.NONE
                && domains.ranks > 1
                && (costs.linkToken() > 0 || (spansNodes && costs.networkToken() > 0));
    }

    /**
     * The chance that a token reaches a group of slots, from the mean number of its picks there and of their ordered
     * pairs. It takes that number to be beta-binomial.
     */
    static double reach(double mean, double pairs, int picks) {
        double chance = mean / picks;
        if (chance < 1e-9 || chance > 1 - 1e-9 || picks == 1) {
            return Math.min(1, mean);
        }
        double excess = (pairs / (picks * (picks - 1)) - chance * chance) / (chance * (1 - chance));
        double correlation = Math.max(-0.9 / picks, Math.min(0.999, excess));
        double misses = (1 - chance) * (1 - correlation);
        double all = 1 - correlation;
        double above = 1;
        double below = 1;
        for (int pick = 0; pick < picks && above > 1e-100; pick++) {
            above *= Math.max(0, misses + pick * correlation);
            below *= all + pick * correlation;
        }
        return Math.min(mean, 1 - above / below);
    }

    void place(Copies copies) {
        copies.locate(paired ? step : null);
        for (int copy = 0; copy < copies.count; copy++) {
            int slot = copies.slots[copy];
            int rank = copies.holders[copy];
            long lanes = copies.masks[copy];
            if (network != null) {
                double home = demand.mean[copies.expert] * copies.fromNode[copy];
                if (home != sums.get(homeOfSlot + slot)) {
                    sums.add(homeOfNode + domains.senders.nodeOf[rank], home - sums.get(homeOfSlot + slot));
                    sums.set(homeOfSlot + slot, home);
                }
                network.set(slot, copies.expert, copies.parts[copy] - copies.fromNode[copy], lanes);
            }
            if (links != null) {
                double near =
                        unit == Exchange.NODE ? copies.parts[copy] : copies.fromNode[copy] - copies.fromRank[copy];
                links.set(slot, copies.expert, near, lanes);
            }
        }
    }

    /** Updates the ports, once all copies of a change are placed. */
    void finish() {
        for (Ports ports : both) {
            ports.receive();
        }
        for (int node = 0; node < nodes; node++) {
            int senders = domains.senders.onNode[node];
            if (network != null && senders > 0) {
                double away = tokens * picks - sums.get(homeOfNode + node) / senders;
                network.send(node, away * network.copiesOfPick());
            }
            if (links != null && senders > 0) {
                links.send(node, sums.get(links.receivedOnNode + node) / senders);
            }
        }
    }

    double guess(int slot, int other) {
        double terms = 0;
        double saved = 0;
        for (Ports ports : both) {
            terms += ports.received.guess(slot, other, busiest, ports.first, ports.marginal * ports.marginal);
            saved += ports.savedByPair * ports.received.guessPairs(slot, other);
        }
        return busiest.effect(terms) - saved;
    }

    double pressure(int rank) {
        return busiest.margin
                * ((network == null ? 0 : network.weight(rank)) + (links == null ? 0 : links.weight(rank)));
    }

    /** Experts that share tokens can only change ranks one after another, and the first of them loses. */
    double barrier() {

        return !paired ? 0 : BARRIER * both[0].price * tokens * picks / demand.mean.length;
    }

    void commit(boolean afresh) {
        busiest.commit(afresh);
        for (Ports ports : both) {
            ports.commit();
        }
    }

    void undo() {
        for (Ports ports : both) {
            ports.received.undo();
        }
    }

    void clear() {
        for (Ports ports : both) {
            ports.received.clear();
        }
    }

    /** The ports between nodes, or those within them. In {@link #busiest}, those that receive come first. */
    private final class Ports {
        final double price;
        final int first;
        final SlotSums received;
        final int receivedOnNode;
        final double typicalMean;
        final double typicalVariance;
        /** Whether a node's ports receive for all its slots, and not each for its own rank's. */
        private final boolean byNode;
        /** For each group of slots: its node, the tokens that may come, their lanes, and the part that a port gets. */
        private final int[] nodeOf;

        private final double[] candidates;
        private final long[] lanesOf;
        private final double[] partOfPort;
        /** The most copies that a token can need. */
        private final int mostCopies;
        /** What one more pick typically adds to a port, and what the step saves when two picks come to share a copy. */
        final double marginal;

        double savedByPair;
        private final int copiesOfGroup;
        private final int sent;
        /** The picks and the copies over all groups. */
        private final int totals;

        private final int[] stale;
        private final boolean[] isStale;
        private int staleCount;

        Ports(boolean far, double price, int first, double[] members) {
            this.price = price;
            this.first = first;
            boolean relayed = unit == Exchange.NODE;
            byNode = far && relayed;
            int[] firstSlots = domains.firstSlots(byNode);
            int groups = firstSlots.length - 1;
            nodeOf = new int[groups];
            candidates = new double[groups];
            lanesOf = new long[groups];
            partOfPort = new double[groups];
            stale = new int[groups];
            isStale = new boolean[groups];
            for (int group = 0; group < groups; group++) {
                int rank = domains.originalRank[domains.rankOfSlot[firstSlots[group]]];
                nodeOf[group] = domains.senders.nodeOf[rank];
                int onNode = domains.senders.onNode[nodeOf[group]];
                long node = step.ofNodeWith(rank);
                candidates[group] = tokens * (far ? domains.ranks - onNode : relayed ? domains.ranks : onNode - 1);
                lanesOf[group] = far ? ~node : relayed ? step.all : node & ~step.ofRank(rank);
                // A relayed token that lands on its own rank takes no link.
                partOfPort[group] = byNode ? 1.0 / onNode : relayed ? 1 - 1.0 / onNode : 1;
                members[first + group] = byNode ? onNode : 1;
                members[first + domains.ranks + nodeOf[group]] = onNode;
            }
            int receivers = byNode ? groups - 1 : far ? domains.ranks : domains.senders.ranksPerNode - 1;
            mostCopies = unit == Exchange.PICK ? picks : Math.max(1, Math.min(picks, receivers));
            marginal =
                    price * partOfPort[0] * (unit == Exchange.PICK ? 1 : CountedSteps.missed(1.0 / groups, picks - 1));

            received = new SlotSums(
                    sums,
                    firstSlots,
                    demand.mean.length,
                    this::measure,
                    byNode ? null : demand.covariance,
                    paired ? demand.together : null);
            copiesOfGroup = sums.allocate(groups);
            receivedOnNode = sums.allocate(nodes);
            sent = sums.allocate(nodes);
            totals = sums.allocate(2);
            double share = candidates[0] / tokens / domains.ranks;
            double mean = share * demand.total / groups;
            double variance = share
                    * (Arrays.stream(demand.local).sum()
                            + share * Arrays.stream(demand.common).sum())
                    / groups;
            double copies = copies(0, mean, -1);
            typicalMean = price * copies * partOfPort[0];
            typicalVariance = price * price * variance(0, copies, mean, variance);
        }

        void set(int slot, int expert, double share, long lanes) {
            int group = received.groupOf(slot);
            double picksBefore = received.mean(group);
            if (!received.set(slot, expert, share < 1e-12 ? 0 : share, paired ? lanes & lanesOf[group] : 0)) {
                return;
            }
            if (unit != Exchange.PICK) {
                sums.add(totals, received.mean(group) - picksBefore);
            }
            if (!isStale[group]) {
                isStale[group] = true;
                stale[staleCount++] = group;
            }
        }

        /** Works out the ports of the groups whose slots were set, once for each. */
        void receive() {
            while (staleCount > 0) {
                int group = stale[--staleCount];
                isStale[group] = false;
                receive(group);
            }
        }

        private void receive(int group) {
            double mean = received.mean(group);
            double pairs = paired && lanesOf[group] != 0
                    ? Math.max(0, received.pairs(group)) / Long.bitCount(lanesOf[group])
                    : -1;
            double copies = copies(group, mean, pairs);
            if (this == links || unit != Exchange.PICK) {
                double added = copies - sums.get(copiesOfGroup + group);
                sums.set(copiesOfGroup + group, copies);
                sums.add(receivedOnNode + nodeOf[group], added * partOfPort[group]);
                sums.add(totals + 1, added);
            }
            busiest.set(
                    first + group,
                    price * copies * partOfPort[group],
                    price * price * variance(group, copies, mean, received.variance(group)));
        }

        void send(int node, double copies) {
            if (copies != sums.get(sent + node)) {
                sums.set(sent + node, copies);
                busiest.set(
                        first + domains.ranks + node,
                        price * copies,
                        price * price * (scatter(copies) + drift * copies));
            }
        }

        void commit() {
            received.commit();
            if (paired) {
                double weight = 0;
                for (int entry = first; entry < first + domains.ranks + nodes; entry++) {
                    weight += busiest.weight(entry);
                }
                savedByPair =
                        weight * marginal / nodeOf.length * tokens * domains.ranks / Math.max(1e-9, candidates[0]);
            }
        }

        double copiesOfPick() {
            return sums.get(totals) > 1e-6 ? sums.get(totals + 1) / sums.get(totals) : 1;
        }

        double weight(int rank) {
            int group = received.groupOf(rank * domains.size);
            return busiest.weight(first + group) * (byNode ? partOfPort[group] : 1);
        }

        /** The copies that carry so many picks to a group. Negative pairs stand for independent picks. */
        private double copies(int group, double mean, double pairs) {
            if (unit == Exchange.PICK || candidates[group] == 0) {
                return mean;
            }
            double each = mean / candidates[group];
            double paired = pairs < 0 ? each * each * (picks - 1) / picks : pairs / (tokens * domains.ranks);
            return candidates[group] * reach(each, paired, picks);
        }

        /** Of one port that receives. Picks that share copies vary much more than the copies do. */
        private double variance(int group, double copies, double mean, double ofPicks) {
            double ratio = mean > 1e-9 ? copies / mean : 1;
            return byNode
                    ? scatter(copies * partOfPort[group])
                    : ofPicks * ratio * ratio * ratio * partOfPort[group] * partOfPort[group];
        }

        /** The variance of a port whose tokens come from few senders, whichever experts they are for. */
        private double scatter(double copies) {
            return demand.burstiness * copies * Math.max(0.1, 1 - copies / (tokens * mostCopies));
        }

        private Copy measure(int expert, double share, long lanes) {
            double mean = demand.mean[expert] * share;
            double variance = share * (demand.local[expert] + share * demand.common[expert]);
            double added = marginal * (mean + marginal * variance * busiest.sharpness * FastMath.LN_2 / 2);
            return new Copy(expert, share, lanes, mean, variance, share, SlotSums.growth(busiest, added));
        }
    }
}
