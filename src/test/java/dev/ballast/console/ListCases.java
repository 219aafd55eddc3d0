package dev.ballast.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The pages that list jobs, members, clients and hosts. {@link ConsoleIT} runs these in its browser. */
abstract class ListCases {
    private final Api api;
    private final Screen screen;

    ListCases(Api api, Screen screen) {
        this.api = api;
        this.screen = screen;
    }

    @Test
    void jobsAreNarrowedByNameLabelAndOutcome() {
        api.put("/jobs/alpha", Map.of("labels", Map.of("team", "a&b"))).ok();
        api.put("/jobs/beta/federation", Map.of("clientsPerRound", 1)).ok();
        api.post("/jobs/beta/federation/finish", null).ok();

        screen.page.getByText("team=a&b").click();
        screen.seesNo("#open-beta");
        screen.sees("#jobs", "alpha");
        find("team = a&b");
        screen.sees("#jobs", "alpha");
        find("ET");
        screen.seesNo("#open-alpha");
        screen.sees("#jobs", "Succeeded");
        screen.page.locator("#outcome").selectOption("FAILED");
        find("");
        screen.sees("#jobs", "No job matches");
    }

    @Test
    void jobsThatHaveEndedDoNotBuryOneThatIsStuck() {
        IntStream.range(100, 301)
                .mapToObj(number -> "/jobs/ended-" + number + "/federation")
                .map(path -> api.sendAsync("PUT", path, Map.of("clientsPerRound", 1))
                        .thenCompose(declared -> api.sendAsync("POST", path + "/finish", null)))
                .toList()
                .forEach(reply -> reply.join().ok());
        api.put(
                        "/jobs/stuck/experts",
                        Map.of("layers", 1, "experts", 2, "ranks", 3, "slots", 3, "delivery", "IMMEDIATE"))
                .ok();
        api.post("/jobs/stuck/experts/rearrangements", Map.of("deadRanks", List.of(2)))
                .ok();

        screen.open("/");
        screen.sees("#jobs h2", "Needs attention");
        screen.sees("#jobs h3", "stuck");
        screen.page.locator("#jobs-next").click();
        screen.sees("#jobs h3", "ended-299");
    }

    @Test
    void membersGoByRankAndARostersHistoryOutlastsOtherEvents() {
        String path = "/jobs/wide/roster";
        api.put(path, Map.of("maxWorkers", 258, "lease", "0s")).ok();
        IntStream.range(0, 258)
                .mapToObj(rank -> api.sendAsync(
                        "PUT", path + "/members/w" + rank, Map.of("endpoint", "node:" + (7000 + rank), "index", rank)))
                .toList()
                .forEach(reply -> reply.join().ok());
        api.put(path + "/members/spare", Map.of("endpoint", "other:7000")).ok();
        api.delete(path + "/members/w9").ok();
        api.put("/jobs/wide/federation", Map.of("clientsPerRound", 1)).ok();
        for (int turn = 0; turn < 51; turn++) {
            api.post("/jobs/wide/federation/pause", null).ok();
            api.post("/jobs/wide/federation/resume", Map.of()).ok();
        }

        screen.open("/console" + path);
        assertThat(screen.page.locator("#members td:first-child").allTextContents())
                .isEqualTo(IntStream.range(0, 256).mapToObj(String::valueOf).toList());
        screen.sees("#members tbody tr:nth-child(10)", "spare in place of w9");
        screen.sees("#events", "spare took the place of w9");
        screen.page.locator("#members-next").click();
        screen.sees("#members tbody tr", "w256");
        screen.photograph("roster-second-page");
        find("OTHER");
        screen.sees("#members tbody tr", "spare");
    }

    @Test
    void aFederationShowsOldRoundsSmallLossesAndFailures() {
        String path = "/jobs/phones/federation";
        api.put(path, Map.of("clientsPerRound", 1, "overSelection", 1, "minClients", 101, "clientLease", "1h"))
                .ok();
        IntStream.range(100, 201)
                .mapToObj(id -> api.sendAsync("PUT", path + "/clients/c" + id, Map.of()))
                .toList()
                .forEach(reply -> reply.join().ok());
        for (int round = 1; round <= 16; round++) {
            api.post(path + "/clients/" + chosen(path) + "/results", Map.of("round", round, "loss", round * 1e-5))
                    .ok();
        }
        String failing = chosen(path);
        api.post(path + "/clients/" + failing + "/results", Map.of("round", 17, "failure", "<b>no</b> memory"))
                .ok();

        screen.open("/console" + path);
        screen.sees("#rounds", "0.0001600");
        screen.sees("#rounds", failing + " in round 17: <b>no</b> memory");
        screen.page.locator("#clients-next").click();
        screen.sees("#clients tbody tr", "c200");
        screen.page.locator("#rounds-next").click();
        screen.sees("#rounds", "1.000e-05");
        screen.sees("#clients tbody tr", "c200");
        screen.page.locator("#clients-previous").click();
        screen.sees("#clients tbody tr", "c100");
        find(failing);
        screen.sees("#clients .concern", "It failed in round 17: <b>no</b> memory");
        screen.photograph("federation-search");
    }

    @Test
    void aHostKeepsEachContainersDevicesAndShowsWhatEachProcessHas() {
        String host = "/hosts/shared";
        for (int device : List.of(0, 1)) {
            String table = "      NPU%d  CPU Affinity\nNPU%d  X  0-3\n".formatted(device, device);
            api.put(host, Map.of("outputs", List.of(table), "layout", Map.of("online", "0-3"), "mode", "SHARED"))
                    .ok();
            api.put(
                            host + "/bindings/402653200" + device + "-7",
                            Map.of("pid", 7, "devices", List.of(device), "cpus", "" + device, "ended", device == 1))
                    .ok();
        }

        screen.open("/console/hosts");
        assertThat(screen.page.locator(".cpus i").all())
                .extracting(cpu -> cpu.getAttribute("title"))
                .startsWith("CPU 0: devices 0 and 1, bound", "CPU 1: devices 0 and 1");
        assertThat(screen.page.locator(".cpus i").first().locator("b").count()).isEqualTo(2);
        assertThat(screen.page.locator(".bindings code").allTextContents()).containsExactly("0", "1");
        screen.sees(".bindings tbody tr:first-child", "Bound");
        screen.sees(".bindings tbody tr:last-child", "Ended");
        assertThat(screen.page.locator(".bindings").textContent())
                .contains("pid 7")
                .doesNotContain("402653200");
        screen.photograph("hosts-shared");

        String halves = "      NPU0  NPU1  CPU Affinity\nNPU0  X  HCCS  0-3\nNPU1  HCCS  X  0-3\n";
        api.put(host, Map.of("outputs", List.of(halves), "layout", Map.of("online", "0-3")))
                .ok();
        api.put(host + "/bindings/confined", Map.of("pid", 8, "devices", List.of(1), "cpus", "1"))
                .ok();
        screen.sees(".concern", "pid 8 runs on cores 1, and not on those allotted to device 1");
        assertThat(screen.page.locator(".cpus i").nth(1).getAttribute("title")).isEqualTo("CPU 1: device 1, bound");
        api.delete(host).ok();
    }

    private String chosen(String federation) {
        return api.get(federation).ok().at("/waitingFor/0").asString();
    }

    private void find(String text) {
        screen.page.locator("#search").fill(text);
        screen.page.keyboard().press("Enter");
    }
}
