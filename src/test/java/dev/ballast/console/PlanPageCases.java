package dev.ballast.console;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Download;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Route;
import com.microsoft.playwright.options.WaitUntilState;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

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
    void aResultGoesWithItsInputAndASlowPlanIsAbandoned() throws IOException {
        screen.drop("#drop", loads("a.csv", 900, 700, 100, 300));
        screen.sees("#planned", "in 4 slots");
        fill("slots", "6");
        screen.seesNo("#planned [data-format]");

        List<Route> held = new ArrayList<>();
        screen.page.route(url -> url.contains("slots=6"), held::add);
        submit();
        screen.page.waitForCondition(() -> !held.isEmpty());
        screen.sees("#planning", "Planning");
        fill("slots", "8");
        submit();
        screen.sees("#planned", "in 8 slots");

        assertThat(Api.JSON.readTree(download("json").path()).get("slots").asInt())
                .isEqualTo(8);
        screen.sees("#planned", "in 8 slots");
    }

    @Test
    void aFileThatIsChosenBeforeTheScriptArrivesIsKept() throws IOException {
        List<Route> held = new ArrayList<>();
        screen.page.route("**/assets/plan.js", held::add);
        screen.page.reload(new Page.ReloadOptions().setWaitUntil(WaitUntilState.COMMIT));
        screen.page.locator("#file").setInputFiles(loads("early.csv", 900, 700, 100, 300));
        screen.page.waitForCondition(() -> !held.isEmpty());
        held.forEach(Route::resume);

        screen.sees("#chosen", "early.csv");
    }

    @Test
    void warnsOfGuessedLayersUntilTheyAreGivenAsARange() throws IOException {
        screen.drop("#drop", Files.writeString(folder.resolve("bare.csv"), "900,700,100,300\n300,100,700,900\n"));
        screen.sees("#planned", "do not show which layers are dense");
        download("sglang");
        screen.sees("#export-note", "planned for nearest dispatch");
        screen.sees("#export-note", "give the model, or “Dense layers”");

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
    void routingIsRecognisedAndItsModelCanBeRemoved() throws IOException {
        // Experts 0 and 2 are chosen together, and so are 1 and 3. In order, each pair is split over the two nodes.
        Random random = new Random(1);
        List<int[][]> tokens = Stream.generate(() -> random.nextBoolean() ? new int[][] {{0, 2}} : new int[][] {{1, 3}})
                .limit(512)
                .toList();
        fill("nodes", "2");
        screen.drop(
                "#drop",
                Files.write(folder.resolve("routing.json"), Api.JSON.writeValueAsBytes(tokens)),
                Files.writeString(folder.resolve("config.json"), """
                        {"num_hidden_layers": 2, "first_k_dense_replace": 1, "n_routed_experts": 4, "n_shared_experts": 1}"""));
        screen.sees("#refusal", "This file holds routing, so give");
        fill("batch", "64");
        submit();

        screen.sees("#steps tbody tr:first-child [data-column=Hops]", "1.000");
        screen.sees("#steps", "Expected on others");
        screen.sees("#before-map output", "in layer 1");
        screen.photograph("plan-routing");

        screen.page.locator("#remove-model").click();
        assertThat(screen.page.locator("#model-fields [name]").all())
                .isNotEmpty()
                .allMatch(field -> field.inputValue().isEmpty());
    }

    @Test
    void withHardwareAndABackendItDrawsTimeAgainstSlots() throws IOException {
        fill("ranks", "16");
        fill("slots", "80");
        fill("batch", "4096");
        screen.page.locator("[name=hardware]").selectOption("h100");
        screen.page.locator("[name=backend]").selectOption("deepep-low-latency");
        screen.page.locator("[name=dispatch]").selectOption("TABLE");
        screen.drop(
                "#drop",
                Files.write(folder.resolve("loads.json"), Api.JSON.writeValueAsBytes(ConsoleIT.loads(2, 64))),
                Files.writeString(folder.resolve("config.json"), """
                        {"num_hidden_layers": 2, "n_routed_experts": 64, "num_experts_per_tok": 8, "hidden_size": 7168,
                         "moe_intermediate_size": 2048, "torch_dtype": "bfloat16"}"""));
        screen.sees("#curve", "Predicted time of a layer's step");

        JsonNode report = Api.JSON.readTree(download("json").path());
        double before = report.at("/timeBefore/total").asDouble();
        double after = report.at("/time/total").asDouble();
        screen.sees("#planned .figures", String.format(Locale.ROOT, "%,.0f → %,.0f µs", before, after));
        screen.sees("#planned .figures", String.format(Locale.ROOT, "+%.1f%% in speed", 100 * (before / after - 1)));
        screen.photograph("plan-time");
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
