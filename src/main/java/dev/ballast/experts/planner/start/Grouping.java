package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.layer.RankDomains;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Which domain each group of one layer lives in. Its peak is the highest mean rank load of a domain. */
public final class Grouping {
    private static final int UNASSIGNED = -1;
    private static final int MOST_FOR_EXACT = 16;
    private static final int BRANCHES = 20_000;
    private static final long EXCHANGE_WORK = 4_000_000;
    private static final double ROUNDING = 1e-9;

    private final RankDomains rankDomains;
    private final Quotas quotas;
    private final double[] groupLoad;
    private final int[] domainOf;
    private final int[] count;
    private final double[] load;
    private int surplus;
    private long work;

    private int branches;
    private double lowestPeak;
    private boolean optimal;

    private Grouping(RankDomains rankDomains, Quotas quotas, double[] groupLoad) {
        this.rankDomains = rankDomains;
        this.quotas = quotas;
        this.groupLoad = groupLoad;
        domainOf = new int[groupLoad.length];
        Arrays.fill(domainOf, UNASSIGNED);
        count = new int[rankDomains.domains()];
        load = new double[rankDomains.domains()];
        surplus = quotas.surplus();
    }

    public static double[] groupLoads(double[] weight, int groups) {
        double[] loads = new double[groups];
        int groupSize = weight.length / groups;
        for (int expert = 0; expert < weight.length; expert++) {
            loads[expert / groupSize] += weight[expert];
        }
        return loads;
    }

    /** The lowest peak that it can find: with few groups, the lowest there is. */
    public static Grouping best(RankDomains rankDomains, Quotas quotas, double[] groupLoad) {
        Grouping greedy = new Grouping(rankDomains, quotas, groupLoad);
        greedy.assignTheRest();
        greedy.improve(Integer.MAX_VALUE);
        if (groupLoad.length > MOST_FOR_EXACT) {
            return greedy;
        }
        Grouping exact = new Grouping(rankDomains, quotas, groupLoad);
        int[] best = greedy.domainOf.clone();
        exact.lowestPeak = greedy.peak();
        exact.branch(Packing.heaviestFirst(groupLoad), 0, best);
        for (int group = 0; group < best.length; group++) {
            exact.assign(group, best[group]);
        }
        exact.optimal = exact.branches < BRANCHES;
        return exact;
    }

    /** Leaves each group where most of its copies are, as far as the quotas allow. */
    public static Grouping nearest(
            RankDomains rankDomains, Quotas quotas, double[] groupLoad, int[] live, int groupSize) {
        Map<Integer, Integer> copies = new TreeMap<>();
        int domains = rankDomains.domains();
        for (int slot = 0; slot < live.length; slot++) {
            if (live[slot] != Placements.EMPTY) {
                int domain = rankDomains.domainOf[rankDomains.rankOfSlot[slot]];
                copies.merge(live[slot] / groupSize * domains + domain, 1, Integer::sum);
            }
        }
        List<Map.Entry<Integer, Integer>> mostFirst = new ArrayList<>(copies.entrySet());
        mostFirst.sort(Map.Entry.comparingByValue(Comparator.reverseOrder()));
        Grouping grouping = new Grouping(rankDomains, quotas, groupLoad);
        for (Map.Entry<Integer, Integer> entry : mostFirst) {
            int group = entry.getKey() / domains;
            int domain = entry.getKey() % domains;
            if (grouping.domainOf[group] == UNASSIGNED && grouping.hasRoom(domain)) {
                grouping.assign(group, domain);
            }
        }
        grouping.assignTheRest();
        return grouping;
    }

    /** With few groups, the groupings that exchange one of this domain's and have a peak below the given one. */
    public List<Grouping> neighbours(int domain, double below) {
        List<Grouping> neighbours = new ArrayList<>();
        for (int group = 0; group < domainOf.length && domainOf.length <= MOST_FOR_EXACT; group++) {
            for (int other = 0; domainOf[group] == domain && other < domainOf.length; other++) {
                Grouping exchanged = new Grouping(rankDomains, quotas, groupLoad);
                for (int each = 0; each < domainOf.length; each++) {
                    exchanged.assign(each, domainOf[each == group ? other : each == other ? group : each]);
                }
                boolean mirrored = count[domain] == 1 && count[domainOf[other]] == 1;
                if (domainOf[other] != domain && !mirrored && exchanged.peak() < below) {
                    neighbours.add(exchanged);
                }
            }
        }
        neighbours.sort(Comparator.comparingDouble(Grouping::peak));
        return neighbours;
    }

    public boolean isOptimal() {
        return optimal;
    }

    public double peak() {
        return meanWith(heaviestDomain(), 0);
    }

    public int[] domainOfExpert(int experts) {
        int[] domains = new int[experts];
        int groupSize = experts / domainOf.length;
        for (int group = 0; group < domainOf.length; group++) {
            Arrays.fill(domains, group * groupSize, (group + 1) * groupSize, domainOf[group]);
        }
        return domains;
    }

    /** Makes up to so many exchanges of two groups, each the best for the heaviest domain. Returns whether it made any. */
    public boolean improve(int exchanges) {
        int made = 0;
        while (made < exchanges && work < EXCHANGE_WORK && exchange()) {
            made++;
        }
        return made > 0;
    }

    private boolean exchange() {
        int heavy = heaviestDomain();
        double lowest = peak() - ROUNDING;
        int bestGroup = UNASSIGNED;
        int bestOther = UNASSIGNED;
        for (int group = 0; group < domainOf.length && work < EXCHANGE_WORK; group++) {
            for (int other = 0; domainOf[group] == heavy && other < domainOf.length; other++) {
                double passed = groupLoad[group] - groupLoad[other];
                double reached = Math.max(meanWith(heavy, -passed), meanWith(domainOf[other], passed));
                if (reached < lowest) {
                    lowest = reached;
                    bestGroup = group;
                    bestOther = other;
                }
                work++;
            }
        }
        if (bestGroup == UNASSIGNED) {
            return false;
        }
        int light = domainOf[bestOther];
        unassign(bestGroup);
        unassign(bestOther);
        assign(bestGroup, light);
        assign(bestOther, heavy);
        return true;
    }

    private void branch(int[] order, int depth, int[] best) {
        if (depth == order.length) {
            lowestPeak = peak();
            System.arraycopy(domainOf, 0, best, 0, best.length);
            return;
        }
        int group = order[depth];
        for (int domain = 0; domain < load.length && branches < BRANCHES; domain++) {
            boolean likeThePrevious = domain > 0
                    && count[domain] + count[domain - 1] == 0
                    && rankDomains.ranksIn(domain) == rankDomains.ranksIn(domain - 1);
            double reached = Math.max(peak(), meanWith(domain, groupLoad[group]));
            if (!likeThePrevious && hasRoom(domain) && reached < lowestPeak - ROUNDING) {
                branches++;
                assign(group, domain);
                branch(order, depth + 1, best);
                unassign(group);
            }
        }
    }

    private void assignTheRest() {
        for (int group : Packing.heaviestFirst(groupLoad)) {
            if (domainOf[group] != UNASSIGNED) {
                continue;
            }
            int lightest = UNASSIGNED;
            for (int domain = 0; domain < load.length; domain++) {
                if (hasRoom(domain)
                        && (lightest == UNASSIGNED
                                || meanWith(domain, groupLoad[group]) < meanWith(lightest, groupLoad[group]))) {
                    lightest = domain;
                }
            }
            assign(group, lightest);
        }
    }

    private int heaviestDomain() {
        int heaviest = 0;
        for (int domain = 1; domain < load.length; domain++) {
            heaviest = meanWith(domain, 0) > meanWith(heaviest, 0) ? domain : heaviest;
        }
        return heaviest;
    }

    private double meanWith(int domain, double added) {
        return (load[domain] + added) * rankDomains.fraction[rankDomains.ranksIn(domain)];
    }

    private boolean hasRoom(int domain) {
        return count[domain] < quotas.least[domain] || (surplus > 0 && count[domain] < quotas.most[domain]);
    }

    private void assign(int group, int domain) {
        domainOf[group] = domain;
        load[domain] += groupLoad[group];
        surplus -= ++count[domain] > quotas.least[domain] ? 1 : 0;
    }

    private void unassign(int group) {
        int domain = domainOf[group];
        domainOf[group] = UNASSIGNED;
        load[domain] -= groupLoad[group];
        surplus += count[domain]-- > quotas.least[domain] ? 1 : 0;
    }
}
