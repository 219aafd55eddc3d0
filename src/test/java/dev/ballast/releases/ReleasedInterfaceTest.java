package dev.ballast.releases;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.ballast.cli.Main;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.config.YamlPropertiesFactoryBean;
import org.springframework.core.io.ClassPathResource;
import org.springframework.stereotype.Service;
import tools.jackson.databind.JsonNode;

/** Fails when a route, field, flag, setting or public Java member of a release goes, or a request needs more. */
class ReleasedInterfaceTest {
    private static final String REQUIRED = " is required";

    /** Another test holds this document to the code. */
    private final JsonNode openApi = Api.JSON.readTree(Path.of("docs/openapi.json"));

    private final SortedSet<String> present = new TreeSet<>();

    @Test
    void nothingThatWasReleasedHasGone() throws IOException {
        listRoutes();
        listFlags();
        listSettings();
        listJavaMembers();
        Files.write(Path.of("target/interface.txt"), present);
        List<String> released = Files.readAllLines(Path.of("src/test/resources/releases/1/interface.txt"));

        // A required field may become optional, but it must stay.
        assertThat(released)
                .hasSizeGreaterThan(1000)
                .filteredOn(line -> !present.contains(line.replace(REQUIRED, "")))
                .isEmpty();
        assertThat(present)
                .as("fields that released programs do not send")
                .filteredOn(line -> line.endsWith(REQUIRED) && !released.contains(line))
                .filteredOn(line -> wasReleased(released, line))
                .isEmpty();
    }

    /** Whether the route or object that the field belongs to was there. A new one may require what it likes. */
    private static boolean wasReleased(List<String> released, String field) {
        String owner = field.substring(0, Math.max(field.lastIndexOf('.'), field.lastIndexOf(" ?")));
        return released.stream().anyMatch(line -> line.startsWith(owner));
    }

    private void listRoutes() {
        openApi.get("paths")
                .forEachEntry((path, methods) -> methods.forEachEntry((method, operation) -> {
                    String route = method + " " + path.replace("/api/v1", "");
                    present.add(route);
                    // Generated clients take a class's name from the tag, and a method's from the id.
                    present.add("%s is %s.%s"
                            .formatted(
                                    route,
                                    operation.at("/tags/0").asString(),
                                    operation.get("operationId").asString()));
                    for (JsonNode parameter : operation.path("parameters")) {
                        String name = route + " ?" + parameter.get("name").asString();
                        listFields(name, parameter.path("schema"), true);
                        if (parameter.path("required").asBoolean(false)) {
                            present.add(name + REQUIRED);
                        }
                    }
                    operation
                            .at("/requestBody/content")
                            .forEachEntry((type, body) ->
                                    listFields(route + " takes " + subtype(type), body.path("schema"), true));
                    operation
                            .at("/responses/200/content")
                            .forEachEntry((type, body) ->
                                    listFields(route + " gives " + subtype(type), body.path("schema"), false));
                }));
    }

    private static String subtype(String mediaType) {
        return mediaType.substring(mediaType.indexOf('/') + 1);
    }

    private void listFields(String place, JsonNode schema, boolean sent) {
        present.add(place);
        if (schema.has("$ref")) {
            listFields(place, openApi.at(schema.get("$ref").asString().substring(1)), sent);
        }
        JsonNode types = schema.path("type");
        (types.isArray() ? types.valueStream() : Stream.of(types))
                .map(type -> type.asString(""))
                .filter(type -> !List.of("", "null", "object", "array").contains(type))
                .forEach(type -> present.add(place + ": " + type));
        schema.path("enum")
                .valueStream()
                .filter(JsonNode::isString)
                .forEach(value -> present.add(place + " = " + value.asString()));
        if (sent) {
            schema.path("required").forEach(name -> present.add(place + "." + name.asString() + REQUIRED));
        }
        schema.path("anyOf").forEach(choice -> listFields(place, choice, sent));
        schema.path("properties").forEachEntry((name, field) -> listFields(place + "." + name, field, sent));
        for (String container : List.of("items", "additionalProperties")) {
            if (schema.path(container).isObject()) {
                listFields(place + "[]", schema.get(container), sent);
            }
        }
    }

    private void listFlags() {
        Main.commandLine()
                .getSubcommands()
                .forEach((name, command) -> command.getCommandSpec()
                        .optionsMap()
                        .keySet()
                        .forEach(flag -> present.add("ballast " + name + " " + flag)));
    }

    private void listSettings() {
        YamlPropertiesFactoryBean yaml = new YamlPropertiesFactoryBean();
        yaml.setResources(new ClassPathResource("application.yml"));
        yaml.getObject().stringPropertyNames().stream()
                .filter(name -> name.startsWith("ballast."))
                .forEach(name -> present.add("setting " + name));
    }

    /** The server's beans are not offered. */
    private void listJavaMembers() {
        new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages(
                                "dev.ballast.experts.planner",
                                "dev.ballast.experts.formats",
                                "dev.ballast.experts.offline")
                        .stream()
                        .map(JavaClass::reflect)
                        .filter(type -> isOffered(type) && !type.isAnnotationPresent(Service.class))
                        .flatMap(type -> Stream.<Member[]>of(
                                type.getDeclaredConstructors(), type.getDeclaredMethods(), type.getDeclaredFields()))
                        .flatMap(Stream::of)
                        .filter(member -> Modifier.isPublic(member.getModifiers()))
                        .forEach(member -> present.add(member.toString().replace("dev.ballast.experts.", "")));
    }

    private static boolean isOffered(Class<?> type) {
        return type == null || (Modifier.isPublic(type.getModifiers()) && isOffered(type.getEnclosingClass()));
    }
}
