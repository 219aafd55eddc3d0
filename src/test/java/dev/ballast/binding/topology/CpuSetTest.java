package dev.ballast.binding.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CpuSetTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"0-3,8 | 0-3,8", "5,4, 3,9-9 | 3-5,9", "0,2,4 | 0,2,4", "'' | ''", "8191 | 8191"})
    void readsAnyListAndWritesTheShortest(String text, String shortest) {
        assertThat(CpuSet.parse(text)).hasToString(shortest);
    }

    @ParameterizedTest
    @ValueSource(strings = {"3-1", "0-", "1,,2", "Phy-ID0", "0-8192", "99999999999"})
    void refusesWhatIsNoList(String text) {
        assertThatThrownBy(() -> CpuSet.parse(text)).isInstanceOf(Refusal.class).hasMessageContaining(text);
    }
}
