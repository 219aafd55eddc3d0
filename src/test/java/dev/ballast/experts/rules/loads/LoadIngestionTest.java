package dev.ballast.experts.rules.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.testing.Api;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LoadIngestionTest extends ExpertServerTest {
    private static long[][] first(long count) {
        long[][] counts = new long[2][8];
        counts[0][0] = count;
        return counts;
    }

    private boolean counted(long count, Object... more) {
        return report(first(count), more).ok().get("counted").asBoolean();
    }

    @Test
    void aRetryCountsOnceInAnyOrder() {
        declare().ok();

        assertThat(counted(1, "rank", 0, "sequence", 8)).isTrue();
        assertThat(counted(10, "rank", 0, "sequence", 7)).isTrue();
        assertThat(counted(1, "rank", 0, "sequence", 8)).isFalse();
        assertThat(counted(100, "rank", 1, "sequence", 8)).isTrue();
        api.with("Idempotency-Key", "k")
                .post(path + "/loads", fields("counts", first(1000)))
                .ok();
        api.with("Idempotency-Key", "k")
                .post(path + "/loads", fields("counts", first(1000)))
                .ok();

        assertThat(sums()[0][0]).isEqualTo(1111);
    }

    @Test
    void concurrentReportsWithRetriesAndFaultsSumExactly() {
        declare().ok();

        List<CompletableFuture<Api.Reply>> replies = IntStream.range(0, 300)
                .mapToObj(n -> api.sendAsync(
                        "POST",
                        path + "/loads",
                        fields("rank", n % 4, "sequence", n % 100 / 4, "counts", first(n < 200 ? 1 : -1))))
                .toList();

        assertThat(replies.subList(0, 200)).allSatisfy(reply -> reply.join().ok());
        assertThat(replies.subList(200, 300)).allSatisfy(reply -> reply.join().refused(422));
        assertThat(sums()[0][0]).isEqualTo(100);
    }

    @Test
    void aRestartResetsTheSequenceAndFencesTheOldProcess() {
        declare().ok();
        counted(1, "rank", 2, "sequence", 1, "incarnation", "a");

        assertThat(counted(10, "rank", 2, "sequence", 1, "incarnation", "b")).isTrue();
        assertThat(report(first(100), "rank", 2, "sequence", 2, "incarnation", "a")
                        .refused(409))
                .contains("'a'", "rank 2", "'b'");
        assertThat(sums()[0][0]).isEqualTo(11);
    }

    @Test
    void countsAre64BitAndMayBeWrittenAsFloats() {
        declare().ok();

        api.post(path + "/loads", "{\"layer\": 1, \"counts\": [807392.0, 9007199254740993, 0, 0, 0, 0, 0, 1e3]}")
                .ok();

        assertThat(sums()[1]).containsExactly(807392, 9007199254740993L, 0, 0, 0, 0, 0, 1000);
        assertThat(report(first(Long.MAX_VALUE - 5)).refused(422)).contains("64 bits");
    }

    @Test
    void layersOfOneStepShareASequenceNumber() {
        declare().ok();

        report(SKEWED[0], "rank", 0, "layer", 0, "sequence", 5).ok();
        assertThat(api.get(path).ok().at("/window/missingRanks").toString()).isEqualTo("[0,1,2,3]");
        report(SKEWED[1], "rank", 0, "layer", 1, "sequence", 5).ok();

        assertThat(api.get(path).ok().at("/window/missingRanks").toString()).isEqualTo("[1,2,3]");
        assertThat(sums()).isDeepEqualTo(SKEWED);
    }

    @Test
    void slotsAreFoldedThroughThePlacementThatTheReportNames() {
        declare("delivery", "IMMEDIATE").ok();
        rearrange(SKEWED);

        report(new long[] {1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 40}, "layer", 0, "placementVersion", 1)
                .ok();
        report(new long[] {100, 200, 300}, "layer", 0, "placementVersion", 1, "rank", 2)
                .ok();

        assertThat(sums()[0]).containsExactly(311, 22, 33, 44, 5, 6, 107, 208);
        assertThat(report(new long[12], "layer", 0, "placementVersion", 9).refused(422))
                .contains("version 9", "1 to 2");
    }

    @Test
    void cumulativeCountersAddTheirRisesThroughAReset() {
        declare().ok();

        counted(100, "counters", "CUMULATIVE", "sequence", 1);
        counted(150, "counters", "CUMULATIVE", "sequence", 3);
        assertThat(counted(120, "counters", "CUMULATIVE", "sequence", 2)).isFalse();
        counted(7, "counters", "CUMULATIVE", "sequence", 4);

        assertThat(sums()[0][0]).isEqualTo(157);
    }

    @Test
    void int32CountersWrapSignedOrUnsigned() {
        declare().ok();

        LongStream.of(Integer.MAX_VALUE, Integer.MIN_VALUE + 9L, 4_000_000_000L, 5)
                .forEach(reading -> counted(reading, "counters", "CUMULATIVE_INT32"));
        assertThat(sums()[0][0]).isEqualTo((1L << 32) + 5);

        counted(2, "counters", "CUMULATIVE_INT32");
        assertThat(sums()[0][0]).isEqualTo((1L << 32) + 7);
    }

    @Test
    void denseLayersMayBeLeftOutAndTakeNoTokens() {
        declare("layers", 3, "denseLayers", List.of(0)).ok();

        report(SKEWED).ok();

        assertThat(sums()).isDeepEqualTo(new long[][] {new long[8], SKEWED[0], SKEWED[1]});
        assertThat(report(SKEWED[0], "layer", 0).refused(422)).contains("counts[0][0]", "9000", "layer 0 is dense");
    }

    @Test
    void aFaultyReportIsNamedAndChangesNothing() {
        declare().ok();
        counted(1, "rank", 0, "incarnation", "a");

        assertThat(report(first(-3), "rank", 0, "sequence", 1, "incarnation", "b")
                        .refused(422))
                .contains("counts[0][0] is -3");
        assertThat(report(new long[3][8]).refused(422)).contains("3 rows", "2 layers");
        assertThat(report(new long[2][7]).refused(422)).contains("7 values", "8 experts");
        assertThat(report(first(1), "rank", 4).refused(422)).contains("rank is 4", "0 to 3");
        assertThat(report(first(1), "rank", -1).refused(422)).contains("rank is -1");
        assertThat(report(new long[8], "layer", 2).refused(422)).contains("layer is 2");
        for (String value : List.of("NaN", "\"Infinity\"", "1e999", "0.5", "null")) {
            Api.Reply reply = api.post(path + "/loads", "{\"counts\": [[0, " + value + "]]}");
            assertThat(reply.status()).isBetween(400, 499);
            assertThat(reply.text()).contains("counts[0][1]");
        }
        assertThat(api.post(path + "/loads", "{\"counts\": []}").status()).isBetween(400, 499);

        assertThat(counted(10, "rank", 0, "sequence", 1, "incarnation", "a")).isTrue();
        assertThat(sums()[0][0]).isEqualTo(11);
    }

    @Test
    void aFileIsUploadedAsCurlSendsIt() {
        declare().ok();

        api.with("Content-Type", "application/x-www-form-urlencoded")
                .post(path + "/loads/files", List.of(SKEWED, SKEWED))
                .ok();

        assertThat(sums()[1][7]).isEqualTo(18000);
    }
}
