package dev.ballast.experts.rules.ranks;

import java.util.BitSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the ranks hold. Each living rank holds the live placement, unless it is named here. A rank that is named is
 * <em>behind</em>: it is nobody's source, and it is sent its whole placement.
 *
 * @param switching they have staged the live placement, and have not confirmed the switch to it
 * @param failed they could not switch to it
 * @param loading their new process was sent the live placement, and has not shown that it holds it
 * @param restarted their new process has not asked for a placement, so what it holds is not known
 */
public record Holdings(Set<Integer> switching, Set<Integer> failed, Set<Integer> loading, Set<Integer> restarted) {
    public static final Holdings ALL_CURRENT = new Holdings(Set.of(), Set.of(), Set.of(), Set.of());

    public static Holdings allSwitching(BitSet ranks) {
        return new Holdings(new TreeSet<>(ranks.stream().boxed().toList()), Set.of(), Set.of(), Set.of());
    }

    public boolean isBehind(int rank) {
        return switching.contains(rank) || failed.contains(rank) || loading.contains(rank) || restarted.contains(rank);
    }

    public IntStream behind() {
        return Stream.of(switching, failed, loading, restarted)
                .flatMap(Set::stream)
                .mapToInt(Integer::intValue);
    }

    public Holdings withCurrent(int rank) {
        return new Holdings(
                without(switching, rank), without(failed, rank), without(loading, rank), without(restarted, rank));
    }

    public Holdings withFailed(int rank) {
        Holdings others = withCurrent(rank);
        return new Holdings(others.switching, with(failed, rank), others.loading, others.restarted);
    }

    public Holdings withLoading(int rank) {
        Holdings others = withCurrent(rank);
        return new Holdings(others.switching, others.failed, with(loading, rank), others.restarted);
    }

    public Holdings withRestarted(int rank) {
        Holdings others = withCurrent(rank);
        return new Holdings(others.switching, others.failed, others.loading, with(restarted, rank));
    }

    private static Set<Integer> with(Set<Integer> ranks, int rank) {
        Set<Integer> more = new TreeSet<>(ranks);
        more.add(rank);
        return more;
    }

    private static Set<Integer> without(Set<Integer> ranks, int rank) {
        if (!ranks.contains(rank)) {
            return ranks;
        }
        Set<Integer> fewer = new TreeSet<>(ranks);
        fewer.remove(rank);
        return fewer;
    }
}
