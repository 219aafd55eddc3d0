package dev.ballast.platform.admission;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QuotaTest {
    private static final long GIGABYTE = 1 << 30;

    private final Quota quota = new Quota(() -> 64);

    @Test
    void eachStuckLaneGetsHalfOfWhatIsLeft() {
        assertThat(Stream.of("a", "b", "c").map(lane -> granted(claims(lane, 100))))
                .containsExactly(32L, 16L, 8L);
        assertThat(quota.claim("healthy", 1).isGranted()).isTrue();
    }

    @Test
    void aReleaseServesTheLaneInOrderAndSkipsWhoHasLeft() {
        List<Quota.Claim> claims = claims("a", 35);
        claims.get(32).release();
        claims.get(0).release();
        claims.get(0).release();

        assertThat(claims.subList(32, 35)).extracting(Quota.Claim::isGranted).containsExactly(false, true, false);
        assertThat(claims.get(33).notice()).isCompleted();
        claims.forEach(Quota.Claim::release);
        assertThat(quota.used()).isZero();
    }

    @Test
    void aSmallClaimPassesALargeOne() {
        quota.claim("a", 20);

        assertThat(quota.claim("a", 20).isGranted()).isFalse();
        assertThat(quota.claim("a", 2).isGranted()).isTrue();
    }

    @Test
    void theLargestBodiesRunOneAtATimeBesideSmallOnes() {
        HeapBudget heap = new HeapBudget(GIGABYTE, false);
        heap.claimForObjects("small", 1 << 20);
        Quota.Claim first = heap.claimForObjects("a", Long.MAX_VALUE);
        Quota.Claim second = heap.claimForObjects("b", Long.MAX_VALUE);

        assertThat(List.of(first, second, heap.claimForObjects("b", 1 << 20)))
                .extracting(Quota.Claim::isGranted)
                .containsExactly(true, false, true);
        first.release();
        assertThat(second.isGranted()).isTrue();
    }

    @Test
    void aSlowLargeBodyDoesNotHoldUpItsJobsReportsWhileAnotherJobIsStuck() {
        HeapBudget heap = new HeapBudget(GIGABYTE, false);
        assertThat(heap.claimForBody("healthy", 64 << 20).isGranted()).isTrue();
        List<Quota.Claim> stuck = Stream.generate(() -> heap.claimForBody("locked", 1 << 20))
                .limit(200)
                .toList();
        List<Quota.Claim> reports = Stream.generate(() -> heap.claimForBody("healthy", 70_000))
                .limit(400)
                .toList();

        assertThat(granted(stuck)).isEqualTo(80);
        assertThat(reports).allMatch(Quota.Claim::isGranted);
    }

    @Test
    void pollsAndBodiesShareTheHeap() {
        HeapBudget heap = new HeapBudget(GIGABYTE, false);
        long polls = fillWithPolls(heap);
        Quota.Claim large = heap.claimForObjects("a", Long.MAX_VALUE);

        assertThat(polls).isBetween(10_000L, 12_000L);
        assertThat(heap.holdRequest()).isTrue();
        assertThat(heap.claimForObjects("b", 1 << 20).isGranted()).isTrue();
        assertThat(large.isGranted()).isFalse();
        for (int poll = 0; poll < polls; poll++) {
            heap.release();
        }
        assertThat(large.isGranted()).isTrue();
        assertThat(fillWithPolls(new HeapBudget(256 << 20, true))).isBetween(500L, 1_000L);
    }

    private static long fillWithPolls(HeapBudget heap) {
        return Stream.generate(heap::holdPoll).takeWhile(held -> held).count();
    }

    private List<Quota.Claim> claims(String lane, int count) {
        return Stream.generate(() -> quota.claim(lane, 1)).limit(count).toList();
    }

    private static long granted(List<Quota.Claim> claims) {
        return claims.stream().filter(Quota.Claim::isGranted).count();
    }
}
