package dev.ballast.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Download;
import com.microsoft.playwright.Locator;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import dev.ballast.platform.web.DocumentedRoute;
import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** An operator's visit, in Chromium, to a server that needs a token. The loads are generated. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConsoleIT {
    private static final String OPERATOR = "operator-token-for-tests";
    private static final String READER = "read-only-token-for-tests";

    private BallastProcess server;
    private Api api;
    private Screen screen;

    @BeforeAll
    void start(@TempDir Path folder) throws IOException {
        server = new BallastProcess(
                        folder,
                        "--ballast.security.operator-token=" + OPERATOR,
                        "--ballast.security.read-only-token=" + READER)
                .start();
        api = server.api().with("Authorization", "Bearer " + OPERATOR);
        screen = new Screen(api.base());
    }

    @AfterAll
    void stop() {
        screen.close();
        server.close();
    }

    @BeforeEach
    void signInAsOperator() {
        signIn(OPERATOR);
        screen.sees("h1", "Jobs");
    }

    @AfterEach
    void nothingWentWrongOnAnyPage() {
        screen.page.navigate("about:blank");
        screen.page.unrouteAll();
        api.get("/jobs?limit=1000")
                .ok()
                .findValuesAsString("name")
                .forEach(job -> api.delete("/jobs/" + job).ok());
        List<String> faults = List.copyOf(screen.faults);
        screen.faults.clear();
        assertThat(faults).isEmpty();
    }

    @Nested
    class PlanPage extends PlanPageCases {
        PlanPage() {
            super(screen);
        }
    }

    @Nested
    class Lists extends ListCases {
        Lists() {
            super(api, screen);
        }
    }

    @Nested
    class Fleet extends FleetCases {
        Fleet() {
            super(api, screen);
        }
    }

    private void signIn(String token) {
        screen.page.context().clearCookies();
        screen.open("/");
        screen.page.getByLabel("token").fill(token);
        screen.page.keyboard().press("Enter");
    }

    static long[][] loads(int layers, int experts) {
        Random random = new Random(3);
        return Stream.generate(() -> LongStream.generate(() -> Math.round(1000 * Math.exp(0.8 * random.nextGaussian())))
                        .limit(experts)
                        .toArray())
                .limit(layers)
                .toArray(long[][]::new);
    }

    @Test
    void emptyPagesSayWhatToDoNext() {
        screen.sees("main", "No jobs yet");
        screen.photograph("empty-jobs");
        screen.open("/console/hosts");
        screen.sees("main", "ballast-run --bind");
        api.put("/jobs/new/experts", Map.of("layers", 2, "experts", 8, "ranks", 4, "slots", 8))
                .ok();
        api.put("/jobs/new/roster", Map.of("minWorkers", 2, "maxWorkers", 2)).ok();
        api.put("/jobs/new/federation", Map.of("clientsPerRound", 2)).ok();
        Map.of(
                        "experts",
                        "Nothing has been rearranged",
                        "roster",
                        "Nobody has registered",
                        "federation",
                        "The first round opens")
                .forEach((feature, text) -> {
                    screen.open("/console/jobs/new/" + feature);
                    screen.sees("main", text);
                    screen.photograph("empty-" + feature);
                });
    }

    @Test
    void anOperatorTakesALargeJobThroughItsButtonsByKeyboard() {
        String path = "/jobs/large/experts";
        api.put(
                        path,
                        Map.of(
                                "layers",
                                58,
                                "experts",
                                256,
                                "ranks",
                                320,
                                "slots",
                                640,
                                "trigger",
                                "MANUAL",
                                "expertBytes",
                                44_000_000))
                .ok();
        api.post(path + "/loads", Map.of("counts", loads(58, 256))).ok();
        screen.open("/console" + path);

        screen.page.locator("#live-map-cells").press("ArrowDown");
        screen.sees("#live-map output", "Layer 1, rank 0");
        screen.page.locator("#dry-run").press("Enter");
        screen.sees("#change h2", "Proposed");
        screen.page.locator("#apply").press("Enter");
        screen.sees("#change h2", "Staging");
        String change = path + "/rearrangements/"
                + api.get(path).ok().at("/rearrangement/id").asLong();
        IntStream.range(0, 320)
                .filter(rank -> rank != 3 && rank != 7)
                .forEach(rank -> api.post(change + "/acks", Map.of("rank", rank, "phase", "STAGED"))
                        .ok());

        screen.page.locator("#cancel").focus();
        PlaywrightAssertions.assertThat(screen.page.locator(".ranks [data-state=UNHEARD]"))
                .hasText(new String[] {"3", "7"});
        screen.photograph("experts-large");
        screen.page.keyboard().press("Enter");
        screen.sees("#change h2", "Cancelled");
        screen.sees("#change-state", "ranks 3 and 7");
    }

    @Test
    void rollsBackDownloadsAndShowsARefusal() throws IOException {
        String path = "/jobs/small/experts";
        api.put(
                        path,
                        Map.of(
                                "layers",
                                4,
                                "experts",
                                16,
                                "ranks",
                                4,
                                "slots",
                                20,
                                "trigger",
                                "MANUAL",
                                "delivery",
                                "IMMEDIATE"))
                .ok();
        api.post(path + "/loads", Map.of("counts", loads(4, 16))).ok();
        long stale = api.post(path + "/rearrangements", Map.of("dryRun", true))
                .ok()
                .get("id")
                .asLong();
        api.post(path + "/rearrangements", null).ok();
        screen.open("/console" + path);

        Download file = screen.page.waitForDownload(
                () -> screen.page.locator(".downloads").getByText("sglang").click());
        assertThat(Api.JSON.readTree(file.path()).get("physical_to_logical_map"))
                .isEqualTo(api.get(path + "/placement").ok().get("placement"));
        screen.click("#rollback");
        screen.sees("#change-state", "It undoes rearrangement");
        screen.sees("#figures", "version 2");
        screen.click("#apply");
        screen.sees("#figures", "version 3");

        screen.open("/console" + path + "?change=" + stale);
        screen.sees("#change .actions", "Outdated");
        assertThat(screen.page.locator("#apply").count()).isZero();

        // With its refreshes held up, a page still offers a proposal that has just been overtaken.
        api.post(path + "/loads", Map.of("counts", loads(4, 16))).ok();
        screen.click("#dry-run");
        screen.sees("#change .actions", "Apply");
        screen.open("/console" + path);
        screen.sees("#change h2", "Proposed");
        screen.holdRefreshes();
        api.post(path + "/rearrangements", null).ok();
        screen.click("#apply");
        screen.sees("#refusal", "version 4 is live");
        screen.photograph("experts-refused");
    }

    @Test
    void figuresLeaveOutDeadRanksAndPartialWindows() {
        String path = "/jobs/dead/experts";
        api.put(
                        path,
                        Map.of(
                                "layers",
                                1,
                                "experts",
                                8,
                                "ranks",
                                4,
                                "slots",
                                12,
                                "trigger",
                                "MANUAL",
                                "delivery",
                                "IMMEDIATE"))
                .ok();
        long[][] counts = {{90, 90, 90, 90, 90, 90, 90, 90}};
        screen.open("/console" + path);
        screen.click("#dry-run");
        screen.sees("#change-state strong", "–");
        api.post(path + "/loads", Map.of("rank", 0, "counts", counts)).ok();
        screen.open("/console" + path);
        screen.sees("#figures strong", "–");
        screen.sees("#live-map", "Incomplete loads");

        api.post(path + "/loads", Map.of("counts", counts)).ok();
        api.post(path + "/rearrangements", Map.of("deadRanks", List.of(3))).ok();
        screen.sees("#after-map output", "113% of its layer's mean, for rank");
        screen.page.locator(".downloads").getByText("trtllm").click();
        screen.sees("#refusal", "cannot say that slots are empty");
    }

    @Test
    void aDoubleClickPausesOnceAndFreezesNothing() {
        api.put("/jobs/twice/experts", Map.of("layers", 1, "experts", 8, "ranks", 4, "slots", 8))
                .ok();
        screen.open("/console/jobs/twice/experts");
        screen.page.locator("#pause").dblclick(new Locator.DblclickOptions().setDelay(150));
        screen.sees("#pause", "Resume triggers");
        screen.sees("#figures", "1 layer × 8 experts");
        assertThat(screen.page.evaluate("getSelection().isCollapsed")).isEqualTo(true);
        assertThat(api.get("/jobs/twice/experts").ok().get("paused").asBoolean())
                .isTrue();
    }

    @Test
    void aSignInLeadsBackToThePageThatWasOpen() {
        api.put("/jobs/kept", null).ok();
        screen.open("/console/jobs/kept#events");
        screen.page.context().clearCookies();
        screen.sees("main", "Your sign-in has run out");
        screen.page.getByLabel("token").fill(READER);
        screen.page.keyboard().press("Enter");
        screen.sees("h1", "kept");
        screen.sees("header", "Read-only");
    }

    @Test
    void showsUsersTextAsTextAndSaysWhenItIsOutOfDate() {
        String markup = "<img src=x onerror=alert(1)>[[1+1]]";
        String path = "/jobs/odd/experts";
        api.put("/jobs/calm", null).ok();
        api.put("/jobs/odd", Map.of("description", markup)).ok();
        api.put(path, Map.of("layers", 4, "experts", 16, "ranks", 4, "slots", 20, "trigger", "MANUAL"))
                .ok();
        api.post(path + "/loads", Map.of("counts", loads(4, 16))).ok();
        long id = api.post(path + "/rearrangements", null).ok().get("id").asLong();
        api.post(path + "/rearrangements/" + id + "/acks", Map.of("rank", 2, "phase", "FAILED", "reason", markup))
                .ok();

        screen.sees(".job .concern", "rank 2 failed to stage: " + markup);
        screen.sees(".job h3", "odd");
        screen.open("/console" + path);
        screen.sees("#change", markup);
        assertThat(screen.page.locator("main img").count()).isZero();

        screen.page.locator("#transitions td:nth-child(2)").first().selectText();
        screen.sees("#stale", "stands still while its text is selected");

        api.delete("/jobs/odd").ok();
        screen.sees("#stale", "This page is out of date");
        screen.sees("#stale", "It may have been deleted");
        screen.photograph("experts-failing");
        screen.page.reload();
        screen.sees("h1", "This cannot be shown");
    }

    @Test
    void aReaderPlansFromAFileButHasNoButtons(@TempDir Path folder) throws IOException {
        signIn("not-a-token-of-this-server");
        screen.sees("[role=alert].concern", "neither");
        screen.photograph("login");
        signIn(READER);
        screen.page.getByText("Plan from a file").click();
        screen.sees("h1", "Plan from a file");
        screen.page
                .locator("#file")
                .setInputFiles(Files.write(folder.resolve("loads.json"), Api.JSON.writeValueAsBytes(loads(26, 64))));
        screen.page.locator("[name=ranks]").fill("8");
        screen.page.locator("[name=slots]").fill("70");
        screen.page.keyboard().press("Enter");
        screen.sees("#refusal", "72 would");

        screen.page.locator("[name=slots]").fill("72");
        screen.page.keyboard().press("Enter");
        screen.sees("#planned", "26 layers × 64 experts");
        screen.photograph("plan");
        Download file = screen.page.waitForDownload(
                () -> screen.page.locator("[data-format=vllm-ascend]").click());
        assertThat(Api.JSON.readTree(file.path()).get("moe_layer_count").asInt())
                .isEqualTo(26);

        screen.page.locator("#model").setInputFiles(Files.writeString(folder.resolve("config.json"), """
                {"num_hidden_layers": 27, "first_k_dense_replace": 1, "num_nextn_predict_layers": 1, "n_routed_experts": 64}"""));
        screen.page.waitForCondition(
                () -> screen.page.locator("[name=draftLayers]").inputValue().equals("27"));
        screen.page.locator("[name=slots]").press("Enter");
        screen.sees("#planned", "27 layers × 64 experts");
        Download yaml = screen.page.waitForDownload(
                () -> screen.page.locator("[data-format=trtllm]").click());
        assertThat(Files.readString(yaml.path())).contains("  1: [", "  27: [").doesNotContain("  0: [");

        api.put("/jobs/seen/experts", Map.of("layers", 2, "experts", 8, "ranks", 4, "slots", 8))
                .ok();
        screen.open("/console/jobs/seen/experts");
        screen.sees("h1", "seen");
        assertThat(screen.page.locator("main button").count()).isZero();
        screen.page.getByText("Sign out").click();
        screen.sees("h1", "Sign in");
    }

    @Test
    void swaggerUiShowsTheTourInOrderAndTriesOutAnExample() {
        screen.page.context().clearCookies();
        screen.open("/swagger-ui.html");
        screen.page.locator("button.authorize").first().click();
        screen.page.locator(".auth-container input").fill(OPERATOR);
        screen.page.locator(".auth-btn-wrapper button.authorize").click();
        screen.page.locator(".btn-done").click();

        assertThat(screen.page.locator(".opblock-summary-description").allTextContents())
                .isEqualTo(DocumentedRoute.all(api.get("//v3/api-docs").ok()).stream()
                        .map(route -> route.operation().get("summary").asString())
                        .toList());

        Locator route = screen.page.locator("#operations-Experts-expertsDeclare");
        route.locator(".opblock-summary-control").click();
        route.getByText("Try it out").click();
        route.locator("button.execute").click();

        screen.sees(".live-responses-table .response .response-col_status", "200");
        assertThat(api.get("/jobs/example/experts").ok().get("ranks").asInt()).isEqualTo(2);
    }
}
