package dev.ballast.releases;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.cli.Main;
import dev.ballast.experts.planner.Plan;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.web.DocumentedRoute;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.config.YamlPropertiesFactoryBean;
import org.springframework.core.io.ClassPathResource;
import picocli.CommandLine;
import tools.jackson.databind.JsonNode;

/** What the manual shows is what a release promises, so all of it must exist. The Python tests hold its imports. */
class ManualTest {
    private final Manual manual = Manual.read();
    private final JsonNode api = Api.JSON.readTree(Path.of("docs/openapi.json"));

    @Test
    void itsRoutesExist() {
        List<DocumentedRoute> routes = DocumentedRoute.all(api);

        assertThat(manual.find("\\b((?:GET|PUT|POST|PATCH|DELETE) +(?:\\$\\w+)?/[\\w/{}$.-]*[\\w}])"))
                .hasSizeGreaterThan(10)
                .allSatisfy(shown -> assertThat(routes.stream()
                                .anyMatch(route -> shown.startsWith(route.method()) && endsAs(route, shown)))
                        .as(shown)
                        .isTrue());
        assertThat(manual.find("(?:curl|call) [^\\n]*?\\$\\w+(/[\\w/$.-]*\\w)"))
                .hasSizeGreaterThan(10)
                .allSatisfy(shown -> assertThat(routes.stream().anyMatch(route -> endsAs(route, shown)))
                        .as(shown)
                        .isTrue());
    }

    @Test
    void theFieldsOfItsRequestsExist() {
        Set<String> fields = new HashSet<>();
        api.findValues("properties").forEach(properties -> fields.addAll(properties.propertyNames()));
        List<String> shown = manual.find("(?:--json|-d) '(\\{[^']*})'").stream()
                .flatMap(body -> Api.JSON.readTree(body).propertyNames().stream())
                .toList();

        assertThat(shown).hasSizeGreaterThan(20).isSubsetOf(fields);
    }

    @Test
    void itsCommandsTakeTheirFlags() {
        CommandLine ballast = Main.commandLine();

        assertThat(manual.find("(?m)(?:^|`|\\./)ballast ([a-z][^\\n`#|>]*)"))
                .hasSizeGreaterThan(20)
                .allSatisfy(line -> {
                    String own = line.split(" -- ", 2)[0];
                    CommandLine command = ballast.getSubcommands().get(own.split(" ", 2)[0]);
                    assertThat(command).as("ballast " + line).isNotNull();
                    // Flags with a dot are the server's settings.
                    assertThat(Manual.matches(" (--?[a-z][a-z-]*)(?![\\w.-])", own)
                                    .map(flag -> flag.group(1)))
                            .as("ballast " + line)
                            .isSubsetOf(command.getCommandSpec().optionsMap().keySet());
                });
    }

    @Test
    void itsSettingsExist() {
        YamlPropertiesFactoryBean yaml = new YamlPropertiesFactoryBean();
        yaml.setResources(new ClassPathResource("application.yml"));
        Set<Object> settings = new HashSet<>(yaml.getObject().keySet());
        // A map with no entries by default.
        settings.add("ballast.security.operators");

        assertThat(manual.find("(?:`|--)(ballast\\.(?!jar|mv|test\\.)[a-z][a-z.-]*[a-z])"))
                .isNotEmpty()
                .allSatisfy(shown -> assertThat(settings.stream()
                                .anyMatch(name -> name.toString().startsWith(shown)))
                        .as(shown)
                        .isTrue());
    }

    @Test
    void itsJavaExampleIsThisOne() throws IOException {
        int threads = 2;
        Random random = new Random(1);
        long[][] loads = Stream.generate(() -> random.longs(256, 1, 1000).toArray())
                .limit(58)
                .toArray(long[][]::new);
        int[][] live = Stream.generate(
                        () -> IntStream.range(0, 288).map(slot -> slot % 256).toArray())
                .limit(58)
                .toArray(int[][]::new);

        Shape shape = new Shape(58, 256, 32, 288, 4, 0); // layers, experts, ranks, slots, nodes, groups
        Plan plan = new Planner(threads)
                .plan(PlanRequest.of(shape, loads).withLive(live).withMaxMoves(2000));

        assertThat(plan.moves()).isBetween(1, 2000);
        String source = Files.readString(Path.of("src/test/java/dev/ballast/releases/ManualTest.java"));
        assertThat(source.replaceAll("\\s", ""))
                .contains(manual.find("(?s)```java\\n(.*?)```").get(0).replaceAll("\\s", ""));
    }

    @Test
    void itsLinksLeadToPagesAndHeadings() {
        manual.pages()
                .forEach((page, text) -> assertThat(Manual.matches("]\\((?!http)([^)#]*)(?:#([^)]*))?\\)", text))
                        .allSatisfy(link -> {
                            Path target = link.group(1).isEmpty()
                                    ? page
                                    : page.resolveSibling(link.group(1)).normalize();
                            assertThat(target).as("a link of " + page).exists();
                            if (link.group(2) != null) {
                                assertThat(anchors(manual.pages().get(target)))
                                        .as("a link of " + page)
                                        .contains(link.group(2));
                            }
                        }));
    }

    @Test
    void itStaysShort() {
        assertThat(manual.pages().values().stream()
                        .mapToInt(text -> text.split("\\s+", -1).length - 1)
                        .sum())
                .as("the words of the README and docs/")
                .isLessThan(18_500);
    }

    /** The manual gives a path from wherever its page stands, and with examples for its variables. */
    private static boolean endsAs(DocumentedRoute route, String shown) {
        String[] parts = shown.substring(shown.indexOf('/') + 1).split("/", -1);
        String[] own = route.path().split("/", -1);
        int offset = own.length - parts.length;
        return offset >= 0
                && IntStream.range(0, parts.length).anyMatch(part -> own[offset + part].equals(parts[part]))
                && IntStream.range(0, parts.length)
                        .allMatch(part -> own[offset + part].equals(parts[part]) || own[offset + part].startsWith("{"));
    }

    private static List<String> anchors(String page) {
        return Manual.matches("(?m)^#+ (.*)", page)
                .map(heading -> heading.group(1)
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }
}
