package dev.ballast.experts.formats.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.Samples;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RunningTotalsTest {
    private final Random random = new Random(13);

    /** Steps of two layers and eight experts, each with about so many tokens for an expert. */
    private List<long[][]> steps(int... sizes) {
        return IntStream.of(sizes)
                .mapToObj(size -> Stream.generate(
                                () -> random.longs(8, size / 2, 2L * size).toArray())
                        .limit(2)
                        .toArray(long[][]::new))
                .toList();
    }

    private static List<long[][]> totals(List<long[][]> steps) {
        return IntStream.rangeClosed(1, steps.size())
                .mapToObj(end -> LoadTrace.of(steps.subList(0, end)).total())
                .toList();
    }

    private static LoadTrace read(List<long[][]> steps) {
        return LoadFiles.read(Api.JSON.writeValueAsBytes(steps));
    }

    @Test
    void totalsBecomeTheirDifferences() {
        List<long[][]> steps = steps(900, 20, 300, 40);
        List<long[][]> totals = new ArrayList<>(totals(steps));
        totals.add(2, totals.get(1));

        LoadTrace trace = read(totals);

        assertThat(trace.steps()).containsExactlyElementsOf(steps);
        assertThat(trace.notes()).singleElement().asString().contains("running totals");
        assertThat(trace.takenAs(false).steps()).containsExactlyElementsOf(totals);
        assertThat(trace.takenAs(false).notes()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"rank%1$d_step%2$d.json", "step%2$d_rank%1$d.json"})
    void eachRankHasASeriesOfItsOwn(String names) throws IOException {
        List<long[][]> all = new ArrayList<>();
        Map<String, byte[]> files = new HashMap<>();
        for (int rank = 0; rank < 3; rank++) {
            List<long[][]> steps = steps(50, 50, 50, 50);
            all.addAll(steps);
            for (int step = 0; step < steps.size(); step++) {
                files.put(
                        names.formatted(rank, 4 * step),
                        Api.JSON.writeValueAsBytes(totals(steps).get(step)));
            }
        }
        assertThat(LoadFiles.read(Samples.zip(files)).steps()).containsExactlyInAnyOrderElementsOf(all);
    }

    @Test
    void aListWithStepsMayHoldTotalsToo() {
        List<long[][]> steps = steps(50, 50, 50);
        StringBuilder csv = new StringBuilder("step,layer,expert,count\n");
        for (int cell = 0; cell < 48; cell++) {
            long count = totals(steps).get(cell / 16)[cell / 8 % 2][cell % 8];
            csv.append("%d,%d,%d,%d\n".formatted(cell / 16, cell / 8 % 2, cell % 8, count));
        }
        assertThat(LoadFiles.read(Samples.text(csv.toString())).steps()).containsExactlyElementsOf(steps);
    }

    @Test
    void realStepsStayAsTheyAre() {
        long[][] same = steps(50).get(0);
        for (List<long[][]> steps : List.of(steps(50, 50, 50), steps(5, 5000, 5, 5000, 5, 5000), List.of(same, same))) {
            assertThat(read(steps).steps()).containsExactlyElementsOf(steps);
        }
    }

    @Test
    void theUserMaySayWhatTooFewCountsCannotShow() {
        assertThat(read(List.of(new long[][] {{1, 2}}, new long[][] {{4, 3}}))
                        .takenAs(true)
                        .total())
                .isDeepEqualTo(new long[][] {{4, 3}});
        assertThatThrownBy(() -> read(List.of(new long[][] {{1, 2}}, new long[][] {{9, 1}}))
                        .takenAs(true))
                .hasMessageContaining("no running totals");
    }
}
