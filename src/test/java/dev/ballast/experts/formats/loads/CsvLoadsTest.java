package dev.ballast.experts.formats.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.Samples;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvLoadsTest {
    private static LoadTrace read(String csv) {
        return LoadFiles.read(Samples.text(csv));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "9000,7,0\n1,5,2\n",
                "\ufeff9000;7;0\r\n\r\n;;\r\n1;5;2",
                "9000\t7\t0\r1\t5\t2\r",
                "# saved by numpy\n9.000000000000000000e+03 7.0e+00 0.0e+00\n   1   5   2\n",
                "sep=;\nExpert loads, May 2026;;\n\n9000,0;7,0;0,0;\n1;5;2;\n",
                "\"9,000\", \"7\", \"0\"\n\"1\",\"5\",\"2\"\n",
                "9 000;7;0\n1;5;2\nTotal;9001;12;2\nExported on Monday\n",
                ",0,1,2\n0,9000,7,0\n1,1,5,2\n",
                ",,\n,9000,7,0\n,1,5,2\n",
                ",layer,e0,e1,e2\n0,0,9000,7,0\n1,1,1,5,2\n",
                "expert_0,expert_1,expert_2\n9000,7,0\n1,5,2\n",
                "Layer,Expert 3,Expert 1,Expert 2,Total\nlayer 1,2,1,5,8\nlayer 0,0,9000,7,9007\n",
                "e2,e1,e0,layer,Remarks\n-,-,-,-,-\n0,7,9000,0,\n2,5,1,1,checked\n",
                "layer_0,9000,7,0\nlayer_1,1,5,2\n",
                "layer_id,expert_id,count\n0,0,9000\n0,1,7\n1,0,1\n1,1,5\n1,2,2\n",
                "Loads of rank 0\n\nCount;Layer ID;Expert ID;note\n4000;0;0;x\n5000;0;0\n7;0;1\nCount;Layer ID;Expert ID;note\n1;1;0\n5;1;1\n2;1;2"
            })
    void readsFilesAsPeopleSaveThem(String csv) {
        assertThat(read(csv).total()).isDeepEqualTo(new long[][] {{9000, 7, 0}, {1, 5, 2}});
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "# layer 3 has 128 experts\n",
                "# 1,2,3\n",
                "# layer,expert\n",
                "# see,\"this\n",
                ";;\n",
                "Model: demo\n"
            })
    void aLongPreambleHidesNoTable(String line) {
        for (String table : List.of("layer;expert;count\n0;0;9\n0;1;7\n1;0;1\n1;1;5\n", "9,7\n1,5\n", "9 7\n1 5\n")) {
            if (!line.startsWith("#") && table.contains(" ")) {
                continue;
            }
            assertThat(read(line.repeat(300) + table).total()).isDeepEqualTo(new long[][] {{9, 7}, {1, 5}});
        }
    }

    @Test
    void keepsLayerNumbersAndSteps() {
        assertThat(read("layer,e0,e1\n3,1,2\n4,3,4").layers()).isEqualTo(new ModelLayers(5, Set.of(0, 1, 2)));
        assertThat(read("step,layer,expert,count\n10,0,1,2\n9,0,0,1").steps())
                .containsExactly(new long[][] {{1, 0}}, new long[][] {{0, 2}});
    }

    @Test
    void expertNumbersThatNumPySavedWithExponentsAreAHeaderToo() {
        String header = IntStream.range(0, 12)
                .mapToObj(expert -> String.format(Locale.ROOT, "%.18e", (double) expert))
                .collect(Collectors.joining(" "));

        assertThat(read(header + "\n" + "5.0e+02 ".repeat(12)).total()[0])
                .hasSize(12)
                .containsOnly(500);
    }

    @Test
    void aLabelMayHaveSeveralDigitsAheadOfAnExponentOfZero() {
        assertThat(CsvLine.of(1, List.of("12.0e+00"), ',').label(0)).isEqualTo(12);
    }

    @Test
    void aHeaderOfBareExpertNumbersIsNoLayer() {
        assertThat(read("0,1,2,3,4,5,6,7\n8,7,6,5,4,3,2,1").total())
                .isDeepEqualTo(new long[][] {{8, 7, 6, 5, 4, 3, 2, 1}});
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            90,7/,/15,5                                  | [[90, 7], [15, 5]]   | no counts on line 2
            ,/90,7/15,5                                  | [[90, 7], [15, 5]]   | no counts on line 1
            90,7/dense/15,5                              | [[90, 7], [15, 5]]   | no counts on line 2
            e0,e1/-,-/90,7                               | [[90, 7]]            | no counts on line 2
            0,1,2,3/90,7,5,1                             | [[90, 7, 5, 1]]      | taken for a header
            1,2,3/90,7,5                                 | [[1, 2, 3], [90, 7, 5]] | taken for loads
            3,90/4,15                                    | [[3, 90], [4, 15]]   | like layer numbers
            1,3/4,5/7,9                                  | [[1, 3], [4, 5], [7, 9]] | like layer numbers
            "","V1","V2"/"1",90,7/"2",15,5               | [[90, 7], [15, 5]]   | taken for the first layer
            ,e0,e1/3,90,7                                | [[90, 7]]            | taken for the layers' numbers
            layer,e0,e1,other/0,90,7,5                   | [[90, 7]]            | 'other' was left out
            """)
    void eachGuessIsANote(String lines, String counts, String note) {
        LoadTrace trace = read(lines.replace('/', '\n'));
        assertThat(Arrays.deepToString(trace.total())).isEqualTo(counts);
        assertThat(trace.notes()).singleElement().asString().contains(note);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Loads\n,,,,,,,\n80,7,6,5,4,3,2,1\n,,,,,,,",
                "0.0,1.0,2.0,3.0,4.0,5.0,6.0,7.0\n80,7,6,5,4,3,2,1",
                ",0,1,2,3,4,5,6,7,total\n,,\n0,80,7,6,5,4,3,2,1,108"
            })
    void aPlainTableNeedsNoNote(String csv) {
        assertThat(read(csv).total()).isDeepEqualTo(new long[][] {{80, 7, 6, 5, 4, 3, 2, 1}});
        assertThat(read(csv).notes()).isEmpty();
    }

    @Test
    void theRowNamesOfRAreNoLayerNumbers() {
        assertThat(read("\"\",\"V1\",\"V2\"\n\"1\",90,7\n\"2\",15,5").layers()).isEqualTo(new ModelLayers(2, Set.of()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            1,2,3/4,5                       | line 2 has 2 cells, but line 1 has 3
            1,2,3/4,,6                      | line 2, column 2 is empty
            1,n.a.,3/4,5,6                  | line 1, column 2 is 'n.a.'
            1,2.5/3,4                       | line 1, column 2 is '2.5'
            1,-2/3,4                        | line 1, column 2 is '-2'
            ,2,3/4,5,6                      | line 1, column 1 is empty
            about 5,2,3/4,5,6               | line 1, column 1 is 'about 5'
            1,2,3/#REF!,5,6                 | line 2, column 1 is '#REF!'
            1.000;2/3;4                     | '.' may mark decimals or thousands
            1,000;2/3;4                     | ',' may mark decimals or thousands
            0,9,9,9/1,9,9,9/2,9,9,9/3,9,9,9 | like layer numbers
            0,0,5/0,1,5/0,2,5/0,3,5         | look like layer_id,expert_id,count
            0,0,5/0,1,5/1,0,5/1,1,5         | look like layer_id,expert_id,count
            layer,e0,e2/0,1,2               | where the column of expert 1 belongs
            layer,e0,e1/0,1,2/0,3,4         | second row for layer 0
            layer,expert,share/0,0,1        | none named count
            layer,expert,count/0,1,5/0,2,5  | numbered from 1
            layer,expert,count/0,0,1,234    | line 2 has 4 cells, but the header has 3
            layer,expert,count              | holds no counts
            a,b,c/1,2,3                     | neither numbered experts
            expert,L0,L1/0,9,1/1,7,5        | transpose the table
            expert,layer_0,layer_1/0,9,1    | transpose the table
            expert,0,1/0,9,1/1,7,5          | transpose the table
            ,0,1/expert 0,9,1/expert 1,7,5  | transpose the table
            step,e0,e1/0,9,1/1,7,5          | rows must be layers
            layer,rank0,rank1/0,9,1         | rows must be layers
            layer,,1,2/0,900,7,5            | line 1, column 2 is empty
            layer,e0,e1,NaN/0,900,7,5       | line 1, column 4 is 'NaN'
            ,1,2/900,7,5/913,7,5            | head that column with layer
            layer,e0,e1,top2/0,9,7,5        | all named alike
            1,900,700/3,10,20/5,50,60       | like layer numbers
            0,900,700/1,10,20/2,5,6         | like layer numbers
            20,900,700/21,100,200/22,500,60 | like layer numbers
            0,3,9/0,1,5/1,2,5/1,0,5         | look like layer_id,expert_id,count
            9,5,5,19/70,2,1,73/5,1,1,7/30,1,1,32 | the last column is the sum
            90,5/70,20/10,1/170,26          | the last row is the sum
            hello                           | no rows of counts
            """)
    void refusesWhatItWouldHaveToGuess(String lines, String message) {
        assertThatThrownBy(() -> read(lines.replace('/', '\n')))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message);
    }
}
