package dev.ballast.federation.paddle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.federation.FederationServerTest;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.testing.Api;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PaddleTextTest extends FederationServerTest {
    private Api paddle;

    @BeforeEach
    void declareAndSpeakText() {
        declare("'clientsPerRound': 2, 'rounds': 1, 'iterations': 99, 'adaptIterations': false");
        paddle = api.with("Content-Type", "text/plain").with("Accept", "text/plain, application/problem+json");
    }

    @Test
    void everyReplyNamesItsState() {
        String info = "device_type: \"Android\"\ncompute_capacity: 10\nbandwidth: 100\n";
        assertThat(paddle.put(base + "/clients/0", info).text()).contains("next_state: \"WAIT\"");
        assertThat(paddle.get(base + "/clients/0/strategy?wait=10ms").text())
                .contains("next_state: \"WAIT\"", "--retry_after=");
        paddle.put(base + "/clients/18446744073709551615", info);
        assertThat(paddle.get(base + "/clients/18446744073709551615/strategy").text())
                .startsWith(
                        "iteration_num: 99\nclient_id: 18446744073709551615\nnext_state: \"JOIN\"\ninit_gflags: \"--round=1 ");

        Api.Reply reply = paddle.post(
                base + "/clients/0/results?round=1&samples=7", "local_training_result { acc: 0.9 loss: 0.35 }");
        assertThat(reply.headers().firstValue("Ballast-Outcome")).hasValue("COUNTED");
        assertThat(paddle.post(
                                base + "/clients/18446744073709551615/results?round=1",
                                "local_training_result { loss: nan }")
                        .text())
                .contains("next_state: \"FINISH\"");
        assertThat(round(1).get("loss").asDouble()).isCloseTo(0.35, within(1e-12));
        assertThat(round(1).get("dropped").asInt()).isEqualTo(1);
    }

    @Test
    void aPushKeepsWhatItDoesNotSay() {
        api.put(base + "/clients/a", json("'samples': 500, 'bandwidth': 5, 'labels': {'site': 'north'}"))
                .ok();
        paddle.put(
                base + "/clients/a",
                "\uFEFF# a comment\r\ndevice_type: 'T\\303\\251l\u00e9';\r\ncompute_capacity: 0x10");
        assertThat(paddle.put(base + "/clients/a", "").text()).contains("next_state: \"WAIT\"");

        assertThat(Api.JSON.treeToValue(api.get(base + "/clients/a").ok().get("info"), ClientInfo.class))
                .isEqualTo(new ClientInfo("T\u00e9l\u00e9", 16.0, 5.0, 500, Map.of("site", "north")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"*/*", "application/json, text/plain, */*"})
    void jsonIsTheDefault(String accept) {
        register("a");

        assertThat(api.with("Accept", accept)
                        .get(base + "/clients/a/strategy")
                        .ok()
                        .get("nextState")
                        .asString())
                .isEqualTo("WAIT");
    }

    @Test
    void badTextIsRefusedByName() {
        assertThat(paddle.put(base + "/clients/a", "colour: 3").refused(400)).contains("colour");
        assertThat(paddle.put(base + "/clients/a", "bandwidth: 1 bandwidth: 2").refused(400))
                .contains("bandwidth");
        assertThat(paddle.put(base + "/clients/a", "bandwidth: -1").refused(422))
                .contains("bandwidth");
        assertThat(paddle.put(base + "/clients/a", "local_training_result {}").refused(422))
                .contains("round");
        assertThat(paddle.get(base + "/clients/a/strategy").refused(404)).contains("register it");
    }
}
