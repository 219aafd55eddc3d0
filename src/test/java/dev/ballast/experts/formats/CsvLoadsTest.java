package dev.ballast.experts.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import java.util.Set;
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

    @Test
    void keepsLayerNumbersAndSteps() {
        assertThat(read("layer,e0,e1\n3,1,2\n4,3,4").layers()).isEqualTo(new ModelLayers(5, Set.of(0, 1, 2)));
        assertThat(read("step,layer,expert,count\n10,0,1,2\n9,0,0,1").steps())
                .containsExactly(new long[][] {{1, 0}}, new long[][] {{0, 2}});
    }

    @Test
    void aHeaderOfBareExpertNumbersIsNoLayer() {
        assertThat(read("0,1,2,3,4,5,6,7\n8,7,6,5,4,3,2,1").total())
                .isDeepEqualTo(new long[][] {{8, 7, 6, 5, 4, 3, 2, 1}});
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
            hello                           | no rows of counts
            """)
    void refusesWhatItWouldHaveToGuess(String lines, String message) {
        assertThatThrownBy(() -> read(lines.replace('/', '\n')))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message);
    }
}
