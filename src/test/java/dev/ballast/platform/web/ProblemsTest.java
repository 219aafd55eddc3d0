package dev.ballast.platform.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

class ProblemsTest extends ServerTest {
    private final String path = "/jobs/" + job;

    @Test
    void aQueryOrFormThatCannotBeParsedIsTheCallersFault() {
        assertThat(api.get("/jobs?=true").refused(400)).contains("query");
        assertThat(api.get("/jobs?limit=%ff").refused(400)).contains("query");
        assertThat(api.with("Content-Type", "multipart/form-data")
                        .post("/plans", "a")
                        .refused(400))
                .contains("multipart");
    }

    @Test
    void namesWhatIsWrongWithABody() {
        assertThat(api.put(path, "{\"descripton\": \"\"}").refused(400))
                .isEqualTo("descripton is not a field here; the fields are: description, expireAfter, labels");
        assertThat(api.put(path, "{\"description\": []}").refused(400)).isEqualTo("description must be a string");
        assertThat(api.put(path, "{\"description\": \"a\\u0000\"}").refused(422))
                .contains("description", "NUL");
        assertThat(api.put(path, "{\n oops").refused(400)).contains("line 2");
        assertThat(api.put(path, Map.of("description", "x".repeat(1001))).refused(422))
                .contains("description", "1000");
        assertThat(api.with("Content-Type", "text/csv").put(path, "a").refused(415))
                .contains("text/csv", "application/json");
        api.get(path).refused(404);
    }

    @Test
    void namesWhatIsWrongWithAnAddress() {
        assertThat(api.get("/nowhere").refused(404)).contains("/api/v1/nowhere");
        assertThat(api.get("/jobs/two%20words").refused(422)).contains("two words");
        assertThat(api.get("/jobs?limit=0").refused(422)).contains("limit is 0");
        assertThat(api.get("/jobs?limit=many").refused(422)).contains("limit", "many");
        assertThat(api.post(path, "{}").refused(405)).contains("POST");
    }

    @Test
    void readsGzipUpToTheLimit() throws IOException {
        Api gzip = api.with("Content-Encoding", "gzip");

        assertThat(gzip.put(path, gzip("{\"description\": \"packed\"}"))
                        .ok()
                        .get("description")
                        .asString())
                .isEqualTo("packed");
        assertThat(gzip.put(path, "{\"description\": \"plain\"}").refused(400)).contains("not gzip");
        assertThat(gzip.put(path + "/experts", gzip(" ".repeat(129 << 20) + "{}"))
                        .refused(413))
                .contains("ballast.limits.body-size");
    }

    private static byte[] gzip(String text) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(text.getBytes(UTF_8));
        }
        return packed.toByteArray();
    }
}
