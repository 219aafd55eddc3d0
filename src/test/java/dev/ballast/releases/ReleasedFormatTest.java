package dev.ballast.releases;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.BallastServer;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.store.StoredProtocol;
import dev.ballast.testing.Api;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import tools.jackson.databind.JsonNode;

/** Opens a store that a release wrote, reads all of it back, and then carries on with its jobs. */
@Tag("server")
@DirtiesContext
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@SpringBootTest(
        classes = BallastServer.class,
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "ballast.paddle.port=0",
            "ballast.retention.idempotency-keys=36500d",
            "ballast.binding.retention=36500d",
            "logging.level.dev.ballast=warn"
        })
abstract class ReleasedFormatTest {
    private static final Path RELEASES = Path.of("src/test/resources/releases");

    @Autowired
    private JdbcTemplate jdbc;

    @Autowired
    private StoredProtocol protocol;

    Api api;

    static void open(int format, String lastMigration, DynamicPropertyRegistry settings) throws Exception {
        ReleasedStore.open(RELEASES.resolve(format + "/store.zip"), lastMigration)
                .forEach((name, value) -> settings.add(name, () -> value));
    }

    @BeforeEach
    void connect(@LocalServerPort int port) {
        api = new Api(port);
    }

    /** {@code corrections} takes out of the release's replies what has been changed on purpose. */
    void assertRoutesAnswerAsIn(int format, Consumer<JsonNode> corrections) throws Exception {
        JsonNode replies = Api.JSON.readTree(Files.readString(RELEASES.resolve(format + "/replies.json")));
        corrections.accept(replies);

        assertThat(replies.propertyNames())
                .hasSizeGreaterThan(20)
                .allSatisfy(path -> assertHolds(api.get(path).ok(), replies.get(path), path));
    }

    /** A renamed field would read as zero, and so be missing from what is written back. */
    void assertDocumentsAreReadWhole(String column, String type) throws Exception {
        Class<?> record = Class.forName("dev.ballast." + type);
        List<JsonNode> documents = jdbc.queryForList("select " + column, String.class).stream()
                .filter(text -> text != null)
                .map(Api.JSON::readTree)
                .flatMap(json -> json.isArray() ? json.valueStream() : List.of(json).stream())
                .toList();

        assertThat(documents).isNotEmpty().allSatisfy(stored -> {
            String again = Documents.write(
                    Documents.reader(record, Protocol.class, protocol.type()).readValue(stored));
            assertHolds(Api.JSON.readTree(again), stored, column);
        });
    }

    @Test
    @Order(1)
    void everyKindOfTimerHasItsHandler(@Autowired List<TimerHandler> handlers, @Autowired TimerHandler.Group group) {
        assertThat(jdbc.queryForList("select distinct kind from lease", String.class))
                .hasSizeGreaterThan(2)
                .isSubsetOf(Stream.concat(handlers.stream(), group.handlers().stream())
                        .map(TimerHandler::kind)
                        .toList());
    }

    /** Later releases may add fields. */
    private static void assertHolds(JsonNode actual, JsonNode released, String where) {
        if (released.isObject()) {
            released.forEachEntry((name, value) -> assertHolds(actual.path(name), value, where + " ." + name));
        } else if (released.isArray() && released.size() == actual.size()) {
            for (int index = 0; index < released.size(); index++) {
                assertHolds(actual.get(index), released.get(index), where + "[" + index + "]");
            }
        } else if (released.isDouble() && actual.isDouble()) {
            // A sum in another order may differ in its last bit.
            assertThat(actual.asDouble()).as(where).isCloseTo(released.asDouble(), withinPercentage(1e-12));
        } else {
            assertThat(actual).as(where).isEqualTo(released);
        }
    }
}
