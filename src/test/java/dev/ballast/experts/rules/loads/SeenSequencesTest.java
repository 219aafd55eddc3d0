package dev.ballast.experts.rules.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.store.Matrices;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class SeenSequencesTest {
    @Property(seed = "11", tries = 200)
    void agreesWithASetWhileGapsAreFew(@ForAll List<@IntRange(max = 100) Integer> numbers) {
        SeenSequences seen = new SeenSequences();
        Set<Integer> model = new HashSet<>();
        for (int number : numbers) {
            assertThat(seen.contains(3, number)).isEqualTo(model.contains(number));
            if (model.add(number)) {
                seen.add(3, number);
            }
            seen = SeenSequences.fromRows(seen.toRows());
        }
        assertThat(seen.contains(4, 0)).isFalse();
    }

    @Test
    void staysSmallAndNeverForgetsANumber() {
        SeenSequences seen = new SeenSequences();

        LongStream.range(0, 1000).forEach(step -> seen.add(0, step * 100));

        assertThat(LongStream.range(0, 1000)).allMatch(step -> seen.contains(0, step * 100));
        assertThat(seen.contains(0, 99_850)).isFalse();
        assertThat(Matrices.pack(seen.toRows())).hasSizeLessThan(SeenSequences.RUNS_KEPT * 8);
    }
}
