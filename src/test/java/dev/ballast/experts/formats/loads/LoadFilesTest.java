package dev.ballast.experts.formats.loads;

import static dev.ballast.experts.formats.Samples.damage;
import static dev.ballast.experts.formats.Samples.gzip;
import static dev.ballast.experts.formats.Samples.npy;
import static dev.ballast.experts.formats.Samples.safetensors;
import static dev.ballast.experts.formats.Samples.statistics;
import static dev.ballast.experts.formats.Samples.tensorPickle;
import static dev.ballast.experts.formats.Samples.text;
import static dev.ballast.experts.formats.Samples.torch;
import static dev.ballast.experts.formats.Samples.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.platform.Refusal;
import dev.ballast.testing.RecordedData;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoadFilesTest {
    private static final long[][] LOADS = {{9, 7}, {1, 5}};

    private static String refusal(byte[] content) {
        return org.junit.jupiter.api.Assertions.assertThrows(
                        Refusal.class, () -> LoadFiles.read(content).total())
                .getMessage();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[[9, 7], [1, 5]]",
                "[[\"9\", \"7.0\"], [1, 5]]",
                "\ufeff\r\n[[9, 7],\r\n [1, 5],]\r\n",
                "[[[4, 7], [1, 0]], [[5, 0], [0, 5]]]",
                "{\"layers\": 2, \"steps\": [{\"name\": \"a\", \"load\": [[4, 7], [1, 0]]}, {\"load\": [[5, 0], [0, 5]]}]}",
                "{\"rank\": 0, \"logical_count\": [[9.0, 7.0], [1.0, 5.0]], \"other\": {\"data\": [1]}}",
                "{\"tokens_per_expert_stats_list\": [[9, 7], [1, 5]], \"ep_rank_to_expert_id_list\": [[0, 1], [0, 1]]}",
                "{\"code\": 0, \"msg\": \"ok\", \"data\": [[[4, 7], [1, 0]], [[5, 0], [0, 5]]]}",
                "{\"code\": 0, \"status\": \"FREE\", \"data\": {\"tokens_per_expert_stats_list\": [[9, 7], [1, 5]]}}"
            })
    void readsEveryJsonForm(String json) {
        assertThat(LoadFiles.read(text(json)).total()).isDeepEqualTo(LOADS);
    }

    private static List<byte[]> binaryForms() throws IOException {
        return List.of(
                npy("<i8", "(2, 2)", 9, 7, 1, 5),
                safetensors("{\"w\":{\"dtype\":\"I64\",\"shape\":[2,2],\"data_offsets\":[0,32]}}", 9, 7, 1, 5),
                torch(tensorPickle(2, 2, 1, 2), 9, 1, 7, 5),
                zip(Map.of("arr_0.npy", npy("<i8", "(2, 2)", 9, 7, 1, 5), "__MACOSX/._arr_0.npy", new byte[4])),
                gzip(text("layer_id,expert_id,count\n0,0,9\n0,1,7\n1,0,1\n1,1,5\n")),
                "[[9, 7], [1, 5]]".getBytes(StandardCharsets.UTF_16));
    }

    @Test
    void readsEveryBinaryForm() throws IOException {
        assertThat(binaryForms())
                .allSatisfy(file -> assertThat(LoadFiles.read(file).total()).isDeepEqualTo(LOADS));
    }

    @Test
    void fastDeploysRanksAreOneStepAndItsCountersWrap() {
        LoadTrace trace = LoadFiles.read(text("{\"data\": [[[1, 1], [-1, 2]], [[1, 1], [1, 3]]]}"));
        assertThat(trace.steps()).hasSize(1);
        assertThat(trace.total()).isDeepEqualTo(new long[][] {{0, 0}, {1L << 32, 5}});
        assertThat(trace.layers()).isEqualTo(new ModelLayers(2, Set.of(0)));
    }

    @Test
    void sglangsUnusedStepsAreDropped() {
        assertThat(LoadFiles.read(text("{\"logical_count\": [[[1, 2]], [[0, 0]], [[3, 4]]]}"))
                        .steps())
                .hasSize(2);
    }

    @Test
    void tensorRtRanksAddUpInAFolderOrAZip(@TempDir Path folder) throws IOException {
        Map<String, byte[]> files = Map.of(
                "meta_info.json", text("{\"num_experts\": 2}"),
                "rank0.safetensors", statistics("100_3", 4, 7),
                "rank1.safetensors", statistics("100_3", 5, 0),
                "rank2.safetensors", statistics("99_4", 1, 5),
                "cooccurrence_rank0.safetensors", statistics("100_3", 50, 50));
        for (var file : files.entrySet()) {
            Files.write(folder.resolve(file.getKey()), file.getValue());
        }
        LoadTrace trace = LoadFiles.read(folder);
        assertThat(trace).usingRecursiveComparison().isEqualTo(LoadFiles.read(zip(files)));
        assertThat(trace.steps()).containsExactly(new long[][] {{0, 0}, {1, 5}}, new long[][] {{9, 7}, {0, 0}});
        assertThat(trace.layers()).isEqualTo(new ModelLayers(5, Set.of(0, 1, 2)));

        Files.writeString(folder.resolve("meta_info.json"), "{\"num_experts\": 1}");
        assertThatThrownBy(() -> LoadFiles.read(folder)).hasMessageContaining("record with the load balancer off");
    }

    @Test
    void filesFollowOneAnotherInNumberOrder() throws IOException {
        byte[] zip = zip(Map.of("step10.json", text("[3]"), "step9.json", text("[2]"), "step1.json", text("[1]")));
        assertThat(LoadFiles.read(zip).steps()).extracting(step -> step[0][0]).containsExactly(1L, 2L, 3L);
    }

    @Test
    void namesWhatIsWrong() throws IOException {
        assertThat(refusal(text(" \n"))).isEqualTo("the file is empty");
        assertThat(refusal(text("[[1, 2], [3"))).contains("cut short");
        assertThat(refusal(text("[[1]]\n[[2]]"))).contains("a second JSON value starts on line 2");
        assertThat(refusal(text("{\"placement\": [[0]]}"))).contains("only the field placement");
        assertThat(refusal(text("{\"code\": 1, \"msg\": \"user or passwd is invalid\"}")))
                .contains("passwd is invalid");
        assertThat(refusal(text("[[[1, 2]], [[1, 2], [3, 4]]]"))).contains("step 1 has 2 layers");
        assertThat(refusal(text("[[[9223372036854775807]], [[1]]]"))).contains("add up to over");
        assertThat(refusal(text("{\"layer_ids\": [3], \"counts\": [[1], [2]]}")))
                .contains("2 rows, but numbers them 3");
        assertThat(refusal(npy("<i8", "(1, 2)", 4, -3))).startsWith("the array[0][1] is -3;");
        assertThat(refusal(npy("|O", "(1,)", 0))).contains("type 'O'");
        assertThat(refusal(new byte[] {(byte) 0x80, 2, 'N', '.'})).contains("bare pickle");
        assertThat(refusal(zip(Map.of("[Content_Types].xml", text("<x/>"))))).contains("save the sheet as CSV");
        assertThat(refusal(zip(Map.of("a/b.json", text("[-1]"))))).startsWith("a/b.json: loads[0] is -1");
        assertThatThrownBy(() -> LoadFiles.read(Path.of("absent.json")))
                .hasMessage("absent.json: there is no such file");
    }

    @Test
    void statedSizesAreCheckedBeforeMemoryIsTaken() throws IOException {
        assertThat(refusal(npy("<i8", "(99999999999999999999, 1000, 60000)", 1)))
                .contains("over the limit");
        assertThat(refusal(npy("<i8", "(1000, 1000)", 1))).contains("only 8 bytes of data");
        assertThat(refusal(torch(tensorPickle(1024, 65_536, 0, 0), 1))).contains("over the limit");
        assertThat(refusal(torch(tensorPickle(2, 2, -1, 1), 1, 2, 3, 4))).contains("cut short");
        assertThat(refusal(text("layer_id,expert_id,count\n0,2000000000,1"))).contains("over 65536");
        String span = "{\"dtype\":\"I64\",\"shape\":[1],\"data_offsets\":[0,8]}";
        assertThat(refusal(safetensors("{\"0_0\":" + span + ",\"1_0\":" + span + "}", 1)))
                .contains("overlaps");
    }

    @Test
    void bombsAreRefused() throws IOException {
        byte[] member = gzip(new byte[8 << 20]);
        ByteArrayOutputStream members = new ByteArrayOutputStream();
        IntStream.range(0, 40).forEach(unused -> members.writeBytes(member));
        assertThat(refusal(members.toByteArray())).contains("over the limit of 256 MiB");
        assertThat(refusal(gzip(gzip(gzip(text("[1]")))))).contains("nested");
        assertThat(refusal(zipStating(Integer.MAX_VALUE))).contains("over the limit of 256 MiB");
        assertThat(refusal(zipStating(10))).contains("damaged");
    }

    /** An archive of one large entry, whose directory states another size for it. */
    private static byte[] zipStating(int size) throws IOException {
        ByteBuffer zip = ByteBuffer.wrap(zip(Map.of("a", new byte[1 << 20]))).order(ByteOrder.LITTLE_ENDIAN);
        return zip.putInt(zip.getInt(zip.limit() - 6) + 24, size).array();
    }

    @Test
    void aDamagedFileIsReadOrRefusedButNeverCrashesTheReader() throws IOException {
        List<byte[]> samples = new ArrayList<>(binaryForms());
        samples.add(text("{\"layer_ids\": [3], \"msg\": \"\", \"steps\": [{\"load\": [[1, 2.0]]}], \"data\": {}}"));
        samples.add(text("Loads\nlayer;e0;e1\n3;\"1\";2,0\n4;3;4\n"));
        samples.add(text("step,layer,expert,count\n0,0,0,9\n0,0,1,7\n"));
        Random random = new Random(3);
        int refused = 0;
        for (int round = 0; round < 6000; round++) {
            int kind = round % (samples.size() + 1);
            byte[] file = kind < samples.size()
                    ? damage(samples.get(kind), random)
                    : torch(damage(tensorPickle(2, 2, 2, 1), random), 9, 7, 1, 5);
            Throwable failure = org.assertj.core.api.Assertions.catchThrowable(
                    () -> LoadFiles.read(file).layers());
            if (failure != null) {
                assertThat(failure).as(HexFormat.of().formatHex(file)).isInstanceOf(Refusal.class);
                refused++;
            }
        }
        assertThat(refused).isBetween(3000, 5900);
    }

    @Test
    void readsTheRecordedFiles() {
        LoadTrace trace = LoadFiles.read(RecordedData.path("expert-loads/deepseek-v3.json"));
        LoadTrace dump = LoadFiles.read(RecordedData.path("expert-loads/sglang/prefill_in4096.json"));
        ModelLayers model = new ModelLayers(61, Set.of(0, 1, 2));
        assertThat(List.of(trace.layers(), dump.layers())).containsOnly(model);
        assertThat(trace.steps()).hasSize(12).contains(dump.totalFor(new ModelLayers(58, Set.of()), 256));
    }
}
