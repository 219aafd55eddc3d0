package dev.ballast.experts.formats.input;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import dev.ballast.testing.Api;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

class CountsTest {
    private static JsonParser parser(String json) {
        JsonParser in = Api.JSON.createParser(json);
        in.nextToken();
        return in;
    }

    @Test
    void readsWholeNumbersHoweverTheyAreWritten() {
        assertThat(Counts.read(parser("[[807392.0, 1e3], [9223372036854775807, 9007199254740993.0]]"), "counts"))
                .isDeepEqualTo(new long[][] {{807392, 1000}, {Long.MAX_VALUE, 9007199254740993L}});
    }

    @Test
    void aRowIsAMatrixOfOneAndTheParserStopsAtItsEnd() {
        JsonParser in = parser("[[1, 2], 7]");
        in.nextToken();
        assertThat(Counts.read(in, "counts")).isDeepEqualTo(new long[][] {{1, 2}});
        assertThat(in.nextToken()).isEqualTo(JsonToken.VALUE_NUMBER_INT);
    }

    @Test
    void signedCountsMayBeNegative() {
        assertThat(Counts.read(parser("[[-5, 2]]"), "data", true)).isDeepEqualTo(new long[][] {{-5, 2}});
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            [[1, 2], [3, -1]]          | counts[1][1] is -1;
            [1, 2.5]                   | counts[1] is 2.5;
            [[1, 2], [NaN, 1]]         | counts[1][0] is NaN;
            [[1, 1e999]]               | counts[0][1] is 1e999;
            [[9223372036854775808]]    | counts[0][0] is 9223372036854775808;
            [[1, null]]                | counts[0][1] is null;
            [[1, "2"]]                 | counts[0][1] is the text "2";
            [[[1]]]                    | counts[0][0] is an array;
            [[1, 2], [3]]              | counts[1] has 1 value, but the first row has 2
            [[1], 2]                   | counts[1] is 2; it must be an array
            []                         | counts is empty
            {}                         | counts is an object
            """)
    void namesThePlaceAndTheValue(String json, String message) {
        assertThatThrownBy(() -> Counts.read(parser(json), "counts"))
                .isInstanceOf(Refusal.class)
                .hasMessageStartingWith(message);
    }

    @Test
    void stopsAtTheLimits() {
        assertThatThrownBy(() -> Counts.read(parser("[" + "0,".repeat(70_000)), "counts"))
                .hasMessageContaining("over 65536 values");
        assertThatThrownBy(() -> Counts.read(parser("[" + "[0],".repeat(2000)), "counts"))
                .hasMessageContaining("over 1024 layers");
    }
}
