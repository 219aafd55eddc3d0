package dev.ballast.platform.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.ServerTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Holds every route to the same standard of documentation. */
class ApiDocumentTest extends ServerTest {
    private JsonNode document;

    @BeforeEach
    void fetchDocument() {
        document = api.get("//derived-api-docs").ok();
    }

    @Test
    void fieldsThatMayBeNullSaySo() {
        JsonNode status = document.at("/components/schemas/ExpertStatus/properties");

        assertThat(status.at("/balance/type").toString()).isEqualTo("[\"number\",\"null\"]");
        assertThat(status.at("/rearrangement/anyOf/1/type").asString()).isEqualTo("null");
        assertThat(document.at("/components/schemas/ExpertSettings/properties/coolDown/type")
                        .asString())
                .isEqualTo("string");
    }

    @Test
    void theServedDocumentIsCurrent() throws IOException {
        Path current = Files.writeString(Path.of("target", "openapi.json"), document.toPrettyString() + "\n");

        assertThat(api.get("//v3/api-docs").ok().equals(document))
                .as("docs/openapi.json differs from the code; if the change is meant, copy %s over it", current)
                .isTrue();
    }

    @Test
    void everyRouteHasADescriptionAndErrorReplies() {
        assertThat(DocumentedRoute.all(document)).isNotEmpty().allSatisfy(route -> {
            assertThat(route.operation().path("summary").asString("")).isNotBlank();
            assertThat(route.operation().path("description").asString("")).isNotBlank();
            assertThat(route.operation().get("responses").propertyNames()).contains("400", "503");
        });
    }
}
