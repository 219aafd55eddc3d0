package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.layer.RankDomains;
import java.util.Arrays;

/** How many groups each domain may hold. */
public final class Quotas {
    public final int[] least;
    public final int[] most;
    private final int groups;

    private Quotas(int domains, int groups) {
        this.groups = groups;
        least = new int[domains];
        most = new int[domains];
    }

    /** Enough experts to fill a rank without a second copy, and no more than there are slots. */
    public static Quotas possible(RankDomains domains, int groups, int groupSize) {
        Quotas quotas = new Quotas(domains.domains(), groups);
        for (int domain = 0; domain < domains.domains(); domain++) {
            quotas.least[domain] = (domains.size + groupSize - 1) / groupSize;
            quotas.most[domain] = domains.ranksIn(domain) * domains.size / groupSize;
        }
        return quotas;
    }

    /** In proportion to the domains' ranks, which leaves each its part of the spare slots; or these if that fails. */
    public Quotas even(RankDomains domains) {
        Quotas even = new Quotas(least.length, groups);
        for (int domain = 0; domain < least.length; domain++) {
            int part = groups * domains.ranksIn(domain);
            even.least[domain] = Math.max(least[domain], part / domains.ranks);
            even.most[domain] = Math.min(most[domain], (part + domains.ranks - 1) / domains.ranks);
        }
        return even.canBeMet() ? even : this;
    }

    public boolean canBeMet() {
        int allLeast = 0;
        int allMost = 0;
        for (int domain = 0; domain < least.length; domain++) {
            if (least[domain] > most[domain]) {
                return false;
            }
            allLeast += least[domain];
            allMost += most[domain];
        }
        return allLeast <= groups && groups <= allMost;
    }

    /** The groups left when every domain has its least. */
    int surplus() {
        return groups - Arrays.stream(least).sum();
    }
}
