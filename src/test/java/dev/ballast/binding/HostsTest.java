package dev.ballast.binding;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Paging;
import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;

class HostsTest extends ServerTest {
    private final String host = "/hosts/host-of-" + job;

    @Autowired
    private Hosts hosts;

    @Autowired
    private HostRepository repository;

    @Autowired
    private Transactions transactions;

    @Autowired
    private Clock clock;

    @AfterEach
    void forgetHost() {
        api.delete(host).ok();
    }

    @Test
    void aNodeGetsItsRanksCoresInOneCall() {
        JsonNode answer = api.put(
                        host, facts(Map.of("allowed", "0-187", "process", Map.of("env", Map.of("LOCAL_RANK", "1")))))
                .ok();

        assertThat(answer.get("grant")).hasToString("{\"devices\":[1],\"cpus\":\"168-187\",\"nodes\":[7]}");
        assertThat(answer.at("/notes/0").asString()).contains("outputs[1] was not used", "does not support");
        JsonNode stored = api.get(host).ok();
        assertThat(stored.at("/allotment/1/cpus").asString()).isEqualTo("168-191");
        assertThat(stored.at("/devices/1/bus").asString()).isEqualTo("0000:c2:00.0");
        assertThat(api.get("/hosts?limit=1000").ok().get("items")).contains(stored);
    }

    @Test
    void ranksThatStartTogetherAreAllRecorded() {
        List<CompletableFuture<Api.Reply>> ranks = IntStream.rangeClosed(1, 8)
                .mapToObj(pid -> api.sendAsync("PUT", host, facts(Map.of())).thenCompose(described -> {
                    described.ok();
                    return api.sendAsync("PUT", host + "/bindings/rank-" + pid, binding(pid));
                }))
                .toList();
        ranks.forEach(rank -> rank.join().ok());
        api.put(host + "/bindings/rank-3", binding(33)).ok();
        api.put(host, facts(Map.of())).ok();

        assertThat(hosts.show("host-of-" + job).bindings())
                .extracting(BindingView::pid)
                .startsWith(33)
                .containsExactlyInAnyOrder(1, 2, 33, 4, 5, 6, 7, 8);
    }

    @Test
    void aRefusalNamesItsCauseAndStoresNothing() {
        assertThat(api.put(host, facts(Map.of("outputs", List.of("No devices were found"))))
                        .refused(422))
                .startsWith("no devices were found");
        assertThat(api.put(host, facts(Map.of("process", Map.of("devices", List.of(9)))))
                        .refused(422))
                .contains("no device 9");
        assertThat(api.put(host, facts(Map.of("allowed", "500"))).refused(422)).contains("'500'");
        assertThat(api.put(host, facts(Map.of("allowed", "all"))).refused(400)).contains("allowed", "not a CPU list");
        assertThat(api.put(host, facts(Map.of("layout", Map.of()))).refused(422))
                .contains("layout.online is required");
        assertThat(api.put(host + "/bindings/a", binding(1)).refused(404)).contains("there is no host");
        api.get(host).refused(404);
    }

    @Test
    void theOldestHostsAndBindingsGiveWay() {
        Hosts small = new Hosts(repository, transactions, new BindingProperties(2, 2, Duration.ofHours(1)), clock);
        HostFacts facts = new HostFacts(List.of(Machines.npuInfo(0)), Machines.kunpeng(), null, null, null);
        for (String name : List.of("a", "b", "c")) {
            time.pass(Duration.ofSeconds(1));
            small.describe(name, facts);
            small.report(
                    "a".equals(name) ? "a" : "b",
                    name,
                    new BindingReport(1, null, List.of(0), CpuSet.of(0), null, null, null, null, null));
        }
        small.report("b", "d", new BindingReport(1, null, List.of(0), CpuSet.of(0), null, null, null, null, null));
        small.dropSilent();

        assertThat(small.list(Paging.first(9)).items())
                .extracting(HostView::name)
                .containsExactly("b", "c");
        assertThat(small.show("b").bindings()).extracting(BindingView::name).containsExactly("d", "c");
        time.pass(Duration.ofHours(2));
        small.dropSilent();
        assertThat(small.list(Paging.first(9)).items()).isEmpty();
    }

    private static Map<String, Object> facts(Map<String, Object> changes) {
        Map<String, Object> facts = new HashMap<>(Map.of(
                "outputs",
                List.of(Machines.npuInfo(0, 1), "This chip does not support topo."),
                "layout",
                Machines.kunpeng()));
        facts.putAll(changes);
        return facts;
    }

    private static Map<String, Object> binding(int pid) {
        return Map.of("pid", pid, "devices", List.of(0), "cpus", "144-167");
    }
}
