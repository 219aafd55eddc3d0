package dev.ballast.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.roster.store.ProgressWriter;
import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import dev.ballast.testing.TimedReplica;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;

/** Reads the console's figures in Chromium, and works each out again from what was sent. The server's clock can jump. */
class FiguresIT extends ServerTest {
    private static Screen screen;

    private final String experts = "/jobs/" + job + "/experts";

    @Autowired
    private ProgressWriter progress;

    @BeforeEach
    void openBrowser() {
        screen = screen == null ? new Screen(api.base()) : screen;
    }

    @AfterAll
    static void closeBrowser() {
        screen.close();
        assertThat(screen.faults).isEmpty();
    }

    @Test
    void aJobOfRanks() {
        api.put(experts, """
                {"layers": 1, "experts": 4, "ranks": 2, "slots": 4, "nodes": 2, "trigger": "MANUAL", "expertBytes": 44000000,
                 "batch": 1000, "picks": 2, "costs": {"exchange": "NONE", "expertRead": 1, "expertPick": 0.1,
                 "computeFixed": 20, "networkToken": 0, "linkToken": 0, "exchangeFixed": 30, "expertTransfer": 250000}}""").ok();
        api.post(experts + "/loads", "{\"counts\": [[900000, 700000, 100000, 300000]]}")
                .ok();
        screen.open("/console" + experts);

        // A step has 2,000 picks, and rank 0 gets four fifths of them.
        assertThat(figure("#figures", "Predicted step")).isCloseTo(20 + 0.1 * 1600 + 30, withinPercentage(1));
        screen.sees("#figures", "180 compute, 30 exchange");
        assertThat(figure("#figures", "Balance")).isEqualTo(1000.0 / 1600);
        assertThat(figure("#figures", "Tokens in window")).isEqualTo(2_000_000);
        screen.sees("#live-map output", "160% of its layer's mean, for rank 0");

        // Each rank gives the other one expert.
        screen.click("#dry-run");
        screen.sees("#change-state", "0.625 → 1.000");
        screen.sees("#change-state", "Moves22 across nodes, 0 from disk");
        screen.sees("#change-state", "88.0 MB");
        assertThat(figure("#change-state", "Stall")).isEqualTo(0.25);
        // Chance gives the busier of two equal ranks a little over half.
        assertThat(numbers("#change-state .bars strong"))
                .satisfiesExactly(
                        before -> assertThat(before).isCloseTo(210, withinPercentage(1)),
                        after -> assertThat(after).isBetween(20 + 0.1 * 1000 + 30, 153.0));
    }

    @Test
    void aFleetInShadowMode() {
        TimedReplica.declare(api, experts, true);
        TimedReplica replica = new TimedReplica(api, experts, "a", 1);
        screen.page.waitForCondition(() -> {
            replica.cycle();
            return api.get(experts + "/replicas/a").ok().at("/shadow/cycles").asInt() > 2;
        });
        screen.open("/console" + experts);
        List<Double> engine = numbers("#shadow tbody tr:first-child .number");
        List<Double> ballast = numbers("#shadow tbody tr:last-child .number");

        int[][] start = {TimedReplica.START_ROW, TimedReplica.START_ROW};
        assertThat(List.of(
                        figure("#replica", "Balance"),
                        engine.get(0),
                        numbers("#replica-a .number").get(0)))
                .allSatisfy(shown -> assertThat(shown).isCloseTo(balance(start), within(0.0005)));
        assertThat(engine.get(1)).isCloseTo(time(start), withinPercentage(2));
        assertThat(engine.get(2)).as("the engine's moves").isZero();
        assertThat(figure("#gain", "Predicted")).isCloseTo(100 * (engine.get(1) / ballast.get(1) - 1), within(0.15));
        assertThat(numbers("#time .bars strong")).containsExactly(engine.get(1), ballast.get(1));
        screen.sees("#gain", "MeasuredUnknown");
        screen.sees("#trouble", "0 live, 1 on their own balancer, 0 silent, 0 refused");
    }

    @Test
    void aReplicaThatDiesInTheMiddleOfAMove() {
        TimedReplica.declare(api, experts, false);
        TimedReplica survivor = new TimedReplica(api, experts, "a", 1);
        int[][] placed = Api.JSON.treeToValue(survivor.cycle().get("placement"), int[][].class);
        JsonNode lastAnswer = new TimedReplica(api, experts, "b", 1).cycle();
        survivor.cycle();
        String move = "#history tr:has(#change-" + lastAnswer.get("rearrangement") + ")";
        screen.open("/console" + experts);
        screen.sees(move, "Staging");

        // It has no pace yet, so it gets half an hour.
        time.pass(Duration.ofMinutes(31));
        survivor.cycle();
        screen.sees("#trouble", "Yes: b");
        screen.sees("#trouble", "1 live, 0 on their own balancer, 1 silent");
        screen.sees("#replica-b", "no cycle for 31 min");
        screen.sees("#next", "See to the replicas");
        assertThat(numbers("#replica-a .number").get(0)).isCloseTo(balance(placed), within(0.0005));
        assertThat(numbers("#time .bars strong"))
                .singleElement()
                .satisfies(live -> assertThat(live).isCloseTo(time(placed), withinPercentage(4)));

        screen.click("#forget-b");
        screen.sees("#trouble strong", "No");
        screen.sees(move, "Cancelled");
    }

    @Test
    void aRunWithAHangThatClears() {
        String roster = "/jobs/" + job + "/roster";
        api.put(roster, Map.of("maxWorkers", 2, "lease", "0s", "hangTimeout", "20m"))
                .ok();
        api.put(roster + "/members/a", Map.of("endpoint", "a:1")).ok();
        api.put(roster + "/members/b", Map.of("endpoint", "b:1")).ok();
        // Twenty steps of ten minutes. After the tenth, b stands still for 100 minutes.
        for (int step = 0; step <= 20; step++) {
            api.post(roster + "/members/a/heartbeat", Map.of("step", step, "waiting", true))
                    .ok();
            api.post(roster + "/members/b/heartbeat", Map.of("step", step)).ok();
            progress.flush(job);
            // The server may have begun this batch by itself, and a change waits for that.
            api.post(roster + "/regroup", Map.of("generation", 0)).ok();
            time.pass(Duration.ofMinutes(step == 10 ? 110 : step < 20 ? 10 : 0));
        }
        screen.open("/console" + roster);

        assertThat(figure("#figures", "Step")).isEqualTo(20);
        assertThat(figure("#figures", "Members")).isEqualTo(2);
        assertThat(figure("#figures", "Goodput")).isCloseTo(100.0 * 200 / 300, within(0.5));
        screen.sees("#incidents [data-column=Rank]", "1");
        // The real clock runs too, so a minute may have begun or not.
        assertThat(screen.page.locator("#incidents [data-column=Lost]").textContent())
                .matches("1 h (39|40) min");
        assertThat(screen.page
                        .locator("#generations [data-column=Training]")
                        .first()
                        .textContent())
                .matches("3 h (19|20|21) min");
    }

    @Test
    void aFederation() {
        String federation = "/jobs/" + job + "/federation";
        api.put(federation, Map.of("clientsPerRound", 2, "minClients", 4, "rounds", 5))
                .ok();
        List.of("a", "b", "c", "d")
                .forEach(id -> api.put(federation + "/clients/" + id, Map.of()).ok());
        JsonNode chosen = api.get(federation).ok().get("waitingFor");
        for (int client = 0; client < 2; client++) {
            Map<String, ?> result = Map.of(
                    "round", 1, "samples", 100 + 200 * client, "loss", 1 + client, "accuracy", 0.5 + 0.2 * client);
            api.post(federation + "/clients/" + chosen.get(client).asString() + "/results", result)
                    .ok();
        }
        screen.open("/console" + federation);

        // Chosen, counted, dropped, late, and the means by samples of loss and accuracy.
        assertThat(numbers("#rounds tbody tr:last-child .number"))
                .startsWith(2.0, 2.0, 0.0, 0.0, (100 * 1 + 300 * 2) / 400.0, (100 * 50 + 300 * 70) / 400.0);
        screen.sees("#figures", "1 of 5");
        screen.sees("#figures", "Clients42 training, 2 idle, 0 offline");
        // Jain's index of the shares 1, 1, 0 and 0.
        screen.sees("#figures", String.format(Locale.ROOT, "Have taken part2evenness %.3f", 2.0 * 2 / (4 * 2)));
    }

    @Test
    void sixHundredJobsAreEachListedOnce() {
        List<String> names = IntStream.range(1000, 1600)
                .mapToObj(number -> job + "-of-" + number)
                .toList();
        names.forEach(name -> api.put("/jobs/" + name + "/federation", Map.of("clientsPerRound", 1))
                .ok());

        screen.open("/?search=" + job + "-of-");
        List<String> listed = new ArrayList<>();
        for (int first = 1; first < 600; first += 200) {
            if (first > 1) {
                screen.click("#jobs-next");
            }
            screen.sees("#jobs .more", first + " to " + (first + 199));
            listed.addAll(screen.page.locator(".job h3").allTextContents());
        }

        assertThat(listed).isEqualTo(names);
        screen.seesNo("#jobs-next");
        screen.page.navigate("about:blank");
    }

    private static double figure(String part, String label) {
        return numbers(part + " .figure:has(> span:text-matches('^" + label + "')) strong")
                .get(0);
    }

    /** The first number in each of these elements, or NaN where it has none. */
    private static List<Double> numbers(String selector) {
        return screen.page.locator(selector).allTextContents().stream()
                .map(text -> Pattern.compile("-?[\\d.]+").matcher(text.replace(",", "")))
                .map(number -> number.find() ? Double.parseDouble(number.group()) : Double.NaN)
                .toList();
    }

    private static double balance(int[][] placement) {
        return (2048.0 / 4) / busiestRank(placement, 0);
    }

    /** By the costs of {@link TimedReplica}, where a slot takes as long as 100 picks at least. It leaves out chance. */
    private static double time(int[][] placement) {
        return 20 + 0.1 * busiestRank(placement, 100) + 50;
    }

    /** Its picks in a step of 2,048, as a mean over the layers. An expert's copies share its picks evenly. */
    private static double busiestRank(int[][] placement, double leastOfSlot) {
        double sum = 0;
        for (int layer = 0; layer < placement.length; layer++) {
            long[] counts = TimedReplica.COUNTS[layer];
            double[] ranks = new double[4];
            for (int slot = 0; slot < placement[layer].length; slot++) {
                int expert = placement[layer][slot];
                long copies = Arrays.stream(placement[layer])
                        .filter(held -> held == expert)
                        .count();
                ranks[slot / 3] += Math.max(
                        leastOfSlot,
                        2048.0 * counts[expert] / Arrays.stream(counts).sum() / copies);
            }
            sum += Arrays.stream(ranks).max().orElseThrow();
        }
        return sum / placement.length;
    }
}
