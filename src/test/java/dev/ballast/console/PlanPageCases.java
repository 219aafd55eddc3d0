package dev.ballast.console;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Download;
import com.microsoft.playwright.Route;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The page that plans from files. {@link ConsoleIT} runs these in its browser. */
abstract class PlanPageCases {
    private final Screen screen;

    @TempDir
    private Path folder;

    PlanPageCases(Screen screen) {
        this.screen = screen;
    }

    @BeforeEach
    void openForTwoRanks() {
        screen.open("/console/plan");
        fill("ranks", "2");
        fill("slots", "4");
    }

    @Test
    void severalFilesAddUpAndSoDoesAFolder() throws IOException {
        Path first = loads("rank0.csv", 900, 700, 0, 0);
        Path second = loads("rank1.csv", 0, 0, 100, 300);

        screen.drop("#drop", first, second);
        screen.sees("#planned-from", "From rank0.csv and rank1.csv");
        screen.sees("#planned", "0.625 → 1.000");
        screen.sees("#before-map output", "160% of its layer's mean, for rank 0 in layer 3");
        assertThat(Api.JSON
                        .readTree(download("json").path())
                        .get("balanceBefore")
                        .asDouble())
                .isEqualTo(0.625);

        loads("rank2.csv", 0, 0, 600, 600);
        screen.drop("#drop", folder);
        screen.sees("#planned-from", "rank2.csv");
        screen.sees("#planned", "1.000 → 1.000");
    }

    @Test
    void aResultGoesWithItsInputAndASlowReplyIsDropped() throws IOException {
        screen.drop("#drop", loads("a.csv", 900, 700, 100, 300));
        screen.sees("#planned", "in 4 slots");
        fill("slots", "6");
        screen.seesNo("#planned [data-format]");

        List<Route> held = new ArrayList<>();
        screen.page.route(url -> url.contains("slots=6"), held::add);
        submit();
        screen.page.waitForCondition(() -> !held.isEmpty());
        fill("slots", "8");
        submit();
        screen.sees("#planned", "in 8 slots");
        screen.page.waitForResponse(
                reply -> reply.url().contains("slots=6"), () -> held.get(0).resume());

        assertThat(Api.JSON.readTree(download("json").path()).get("slots").asInt())
                .isEqualTo(8);
        screen.sees("#planned", "in 8 slots");
    }

    @Test
    void warnsOfGuessedLayersUntilTheyAreGivenAsARange() throws IOException {
        screen.drop("#drop", Files.writeString(folder.resolve("bare.csv"), "900,700,100,300\n300,100,700,900\n"));
        screen.sees("#planned", "do not show which layers are dense");
        download("sglang");
        screen.sees("#export-note", "planned for nearest dispatch");

        for (String dense : List.of("0-2", "0, 1, 2")) {
            fill("denseLayers", dense);
            submit();
            screen.sees("#before-map output", "in layer 3");
            assertThat(screen.page.locator("#planned").textContent()).doesNotContain("do not show");
        }
    }

    @Test
    void aChangedFileIsNoOutageAndAnOutageEnds() throws IOException {
        Path file = loads("a.csv", 900, 700, 100, 300);
        screen.drop("#drop", file);
        screen.sees("#planned", "0.625");
        Files.setLastModifiedTime(loads("a.csv", 5, 5, 5, 5), FileTime.fromMillis(0));
        submit();
        screen.sees("#refusal", "a.csv cannot be read, or has changed since it was chosen");

        screen.page.route("**/*", Route::abort);
        screen.drop("#drop", file);
        screen.sees("#refusal", "Ballast does not answer");
        screen.page.unrouteAll();
        screen.seesNo("#refusal:visible");
    }

    @Test
    void routingDroppedWithItsModelShowsStepCostAndHops() throws IOException {
        // Experts 0 and 2 are chosen together, and so are 1 and 3. In order, each pair is split over the two nodes.
        Random random = new Random(1);
        List<int[][]> tokens = Stream.generate(() -> random.nextBoolean() ? new int[][] {{0, 2}} : new int[][] {{1, 3}})
                .limit(512)
                .toList();
        fill("nodes", "2");
        screen.page.locator("[name=routing]").selectOption("true");
        fill("batch", "64");

        screen.drop(
                "#drop",
                Files.write(folder.resolve("routing.json"), Api.JSON.writeValueAsBytes(tokens)),
                Files.writeString(folder.resolve("config.json"), """
                        {"num_hidden_layers": 2, "first_k_dense_replace": 1, "n_routed_experts": 4}"""));

        screen.sees("#model-name", "config.json");
        screen.sees("#steps tbody tr:first-child [data-column=Hops]", "1.000");
        screen.sees("#steps", "Expected on others");
        screen.sees("#before-map output", "in layer 1");
        screen.photograph("plan-routing");
    }

    /** One rank's counts for layer 3. */
    private Path loads(String name, int... counts) throws IOException {
        String rows = IntStream.range(0, counts.length)
                .mapToObj(expert -> "3," + expert + "," + counts[expert] + "\n")
                .collect(joining());
        return Files.writeString(folder.resolve(name), "layer_id,expert_id,count\n" + rows);
    }

    private void fill(String field, String value) {
        screen.page.locator("[name=" + field + "]").fill(value);
    }

    private void submit() {
        screen.page.locator("#plan-form .primary").click();
    }

    private Download download(String format) {
        return screen.page.waitForDownload(
                () -> screen.page.locator("[data-format=" + format + "]").click());
    }
}
