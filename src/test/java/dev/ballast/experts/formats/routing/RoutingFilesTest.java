package dev.ballast.experts.formats.routing;

import static dev.ballast.experts.formats.Samples.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.formats.RoutedTokens;
import dev.ballast.experts.formats.Samples;
import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Routing;
import dev.ballast.platform.Refusal;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Replies are laid out as vLLM 0.35 and SGLang 1.0 write them. The model has one dense layer and three with experts. */
class RoutingFilesTest {
    private static final int[][][] TOKENS = RoutedTokens.generate(60, 4, 1);
    private static final int[][][] FIRST = Arrays.copyOfRange(TOKENS, 0, 25);
    private static final int[][][] SECOND = Arrays.copyOfRange(TOKENS, 25, 60);

    private static RoutingSample read(byte[] file, int experts, int zeroExperts) {
        return RoutingFiles.read(file, new RoutingFiles.Context(experts, zeroExperts, 1, null));
    }

    private static IntStream flat(int[][][] tokens) {
        return Arrays.stream(tokens).flatMap(Arrays::stream).flatMapToInt(Arrays::stream);
    }

    private static byte[] npy(int[][][] tokens) {
        return Samples.npy(
                "<i8",
                "(%d, %d, %d)".formatted(tokens.length, tokens[0].length, tokens[0][0].length),
                flat(tokens).asLongStream().toArray());
    }

    private static int[][] padded(int[][] token) {
        return Arrays.stream(token)
                .map(row -> IntStream.concat(Arrays.stream(row), IntStream.of(-1, -1))
                        .toArray())
                .toArray(int[][]::new);
    }

    private static int[][][] layersFirst(int[][][] tokens) {
        return IntStream.range(0, tokens[0].length)
                .mapToObj(layer ->
                        Arrays.stream(tokens).map(token -> token[layer]).toArray(int[][]::new))
                .toArray(int[][][]::new);
    }

    private static String vllm(int[][][] tokens) {
        return "{\"choices\": [{\"token_ids\": [1], \"routed_experts\": \"%s\"}], \"usage\": {\"prompt_tokens\": 1}}"
                .formatted(Base64.getEncoder().encodeToString(npy(tokens)));
    }

    private static String bare(int[][][] tokens) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * (int) flat(tokens).count()).order(ByteOrder.LITTLE_ENDIAN);
        flat(tokens).forEach(bytes::putInt);
        return "\"routed_experts\": \"" + Base64.getEncoder().encodeToString(bytes.array()) + "\"";
    }

    private static String counts(int tokens) {
        return "\"prompt_tokens\": %d, \"completion_tokens\": 6.0".formatted(tokens - 5);
    }

    private static String generated(int[][][] tokens) {
        return "{\"text\": \"\", \"meta_info\": {%s, %s}}".formatted(counts(tokens.length), bare(tokens));
    }

    static Stream<Arguments> forms() throws IOException {
        String chat = "{\"usage\": {%s}, \"sglext\": {%s}}".formatted(counts(60), bare(TOKENS));
        String stream =
                "data: {\"usage\": null}\n\ndata: {\"sglext\": {%s}}\n\ndata: {\"usage\": {%s}}\n\ndata: [DONE]\n"
                        .formatted(bare(TOKENS), counts(60));
        byte[] tokenIds = Samples.npy("<i8", "(1,)", 7);
        return Stream.of(
                Arguments.of("npy", npy(TOKENS)),
                Arguments.of("npz", Samples.zip(Map.of("routed_experts.npy", npy(TOKENS), "ids.npy", tokenIds))),
                Arguments.of(
                        "requests",
                        Samples.zip(Map.of("arr_9.npy", npy(FIRST), "arr_10.npy", npy(SECOND), "ids.npy", tokenIds))),
                Arguments.of(
                        "padded",
                        npy(Arrays.stream(TOKENS).map(RoutingFilesTest::padded).toArray(int[][][]::new))),
                Arguments.of("layers first, by the model", npy(layersFirst(TOKENS))),
                Arguments.of("nested", Api.JSON.writeValueAsBytes(TOKENS)),
                Arguments.of("named", Api.JSON.writeValueAsBytes(Map.of("routed_experts", TOKENS))),
                Arguments.of("vLLM", text(vllm(TOKENS))),
                Arguments.of("vLLM lines", Samples.gzip(text("\uFEFF" + vllm(FIRST) + "\r\n\r\n" + vllm(SECOND)))),
                Arguments.of("SGLang batch", text("[" + generated(FIRST) + "," + generated(SECOND) + "]")),
                Arguments.of("SGLang chat", text(chat)),
                Arguments.of("SGLang stream", text(stream)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("forms")
    void everyFormGivesTheSameTokens(String form, byte[] file) {
        Routing routing = RoutingFiles.read(file, new ModelLayers(4, Set.of(0)), 16, 0, 10);
        assertThat(routing)
                .extracting(Routing::layers, Routing::picks, Routing::batch)
                .containsExactly(3, 4, 10);
        assertThat(IntStream.range(0, routing.experts().length).map(at -> routing.experts()[at]))
                .containsExactlyElementsOf(Arrays.stream(TOKENS)
                        .flatMap(token -> Arrays.stream(token).skip(1))
                        .flatMap(row -> Arrays.stream(row).boxed())
                        .toList());
    }

    @Test
    void aReplyMayBeLongerThanTextIsAllowedToBe() {
        assertThat(read(text(vllm(RoutedTokens.generate(9000, 4, 1))), 16, 0)
                        .routing()
                        .tokens())
                .isEqualTo(9000);
    }

    @Test
    void tokensThatTheEngineDidNotRecordAreLeftOutAndCounted() {
        int[][][] tokens = RoutedTokens.generate(20, 4, 1);
        tokens[0] = new int[4][4];
        Arrays.fill(tokens[7][2], -1);
        RoutingSample sample = read(npy(tokens), 16, 0);
        assertThat(sample.notes()).singleElement().asString().contains("no choices for 2 tokens");
        assertThat(Arrays.stream(sample.loads().total())
                        .map(row -> Arrays.stream(row).sum()))
                .containsExactly(0L, 72L, 72L, 72L);
    }

    /** Each layer has ten favourites among 64 experts. */
    private static int[][][] skewed(int tokens, int layers) {
        Random random = new Random(1);
        int[][][] ids = new int[tokens][layers][];
        for (int[][] token : ids) {
            Arrays.setAll(
                    token,
                    layer -> IntStream.generate(() -> (7 * layer + random.nextInt(random.nextBoolean() ? 10 : 64)) % 64)
                            .distinct()
                            .limit(4)
                            .toArray());
        }
        return ids;
    }

    @ParameterizedTest
    @CsvSource({"600, 24", "2000, 3", "50, 24", "24, 50"})
    void theLayersMayComeFirst(int tokens, int layers) {
        int[][][] ids = skewed(tokens, layers);
        short[] expected = read(npy(ids), 64, 0).routing().experts();
        assertThat(IntStream.range(0, expected.length).map(at -> expected[at]).toArray())
                .isEqualTo(flat(ids).toArray());
        for (byte[] file : List.of(npy(layersFirst(ids)), Api.JSON.writeValueAsBytes(layersFirst(ids)))) {
            assertThat(read(file, 64, 0).routing().experts()).isEqualTo(expected);
        }
    }

    @Test
    void aPickOfAZeroExpertGoesNowhere() {
        byte[] numberedAfter = text("[[[0, 5, 2]], [[4, 1, 5]]]");
        assertThat(read(numberedAfter, 4, 2).routing().experts()).containsExactly(0, -1, 2, -1, 1, -1);
        assertThatThrownBy(() -> read(numberedAfter, 4, 0)).hasMessageContaining("expert ids go from 0 to 3");

        RoutingSample asExpertZero = read(text("[[[3, 0, 2]], [[0, 1, 0]]]"), 4, 2);
        assertThat(asExpertZero.routing().experts()).containsExactly(3, -1, 2, -1, 1, -1);
        assertThat(asExpertZero.notes()).singleElement().asString().contains("zero experts as expert 0");
    }

    static Stream<Arguments> faults() {
        return Stream.of(
                Arguments.of(Samples.npy("<i8", "(1, 1, 2)", 3, 900), "ids and not counts"),
                Arguments.of(Samples.npy("<i8", "(1, 1, 2)", 3, 3), "2 different experts"),
                Arguments.of(Samples.npy("<i8", "(1, 2)", 3, 4), "[token][layer][pick]"),
                Arguments.of(Samples.npy("<i8", "(9, 1, 2)", 3, 4), "cut short"),
                Arguments.of(Samples.npy("<i8", "(900000000, 1, 2)", 3, 4), "over the limit"),
                Arguments.of(Samples.npy("<i8", "(1, 1, 2)", 0, 0), "recorded no choices"),
                Arguments.of(Samples.npy("<i8", "(1, 1, 2)", 3, 4), "batch is 10, but the routing has 1 token"),
                Arguments.of(npy(RoutedTokens.generate(10, 5, 0)), "has 5 layers, but the model has 4"),
                Arguments.of(text(vllm(FIRST) + vllm(RoutedTokens.generate(3, 5, 0))), "those of one model"),
                Arguments.of(text("{\"choices\": [{\"routed_experts\": null}]}"), "--enable-return-routed-experts"),
                Arguments.of(text("{" + bare(TOKENS) + "}"), "no shape of its own"),
                Arguments.of(text("{" + bare(TOKENS) + "," + counts(59) + "}"), "do not divide among its 59 tokens"),
                Arguments.of(
                        text(vllm(FIRST) + "\n{\"routed_experts\": [[[1, 2]], [[null, 2]]]}"),
                        "line 2, reply 2: token 1, layer 0 has null"),
                Arguments.of(text("[[[1, 2]], [[1]]]"), "token 1, layer 0 has a length of 1"),
                Arguments.of(text("1,2,3"), "an engine's replies"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("faults")
    void badRoutingIsRefusedWithItsCause(byte[] file, String cause) {
        assertThatThrownBy(() -> RoutingFiles.read(file, new ModelLayers(4, Set.of(0)), 16, 0, 10))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(cause);
    }

    @Test
    void idsAreNeverReadAsCounts() throws IOException {
        int[][] oneLayer = Arrays.stream(TOKENS).map(token -> token[1]).toArray(int[][]::new);
        assertThat(Stream.of(
                        npy(TOKENS),
                        npy(RoutedTokens.generate(200, 1, 0)),
                        Samples.zip(Map.of("routed_experts.npy", npy(TOKENS))),
                        Api.JSON.writeValueAsBytes(TOKENS),
                        Api.JSON.writeValueAsBytes(oneLayer)))
                .allSatisfy(
                        file -> assertThatThrownBy(() -> LoadFiles.read(file)).hasMessageContaining("--routing"));
    }

    @Test
    void theCountsOfFewExpertsAreStillCounts() {
        Random random = new Random(3);
        for (int most : new int[] {3, 20, 300, 5000}) {
            int[][][] steps = new int[300][4][];
            for (int[][] step : steps) {
                Arrays.setAll(step, layer -> random.ints(8, 0, most).toArray());
            }
            assertThat(LoadFiles.read(npy(steps)).steps()).hasSize(300);
        }
    }
}
