package dev.ballast.job;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;

/** Labels, filters, the feed of events, and the record of a deletion. */
class DayTwoTest extends ServerTest {
    private List<String> names(String query) {
        return api.get("/jobs?name=" + job + "&" + query)
                .ok()
                .get("items")
                .valueStream()
                .map(each -> each.get("name").asString())
                .toList();
    }

    @Test
    void labelsAreMergedAndChecked() {
        api.put("/jobs/" + job, Map.of("description", "kept", "labels", Map.of("team", "search", "tier", "1")))
                .ok();
        JsonNode changed = api.put("/jobs/" + job, "{\"labels\": {\"tier\": null, \"zone\": \"a=b\"}}")
                .ok();
        assertThat(changed.get("labels").toString()).isEqualTo("{\"team\":\"search\",\"zone\":\"a=b\"}");
        assertThat(changed.get("description").asString()).isEqualTo("kept");
        assertThat(api.put("/jobs/" + job, Map.of("labels", Map.of("a b", "c"))).refused(422))
                .contains("'a b' cannot name a label");
    }

    @Test
    void filtersApplyAcrossPages() {
        for (String suffix : List.of("a", "b", "c")) {
            api.put("/jobs/" + job + suffix, Map.of("labels", Map.of("team", suffix.equals("b") ? "ads" : "search")))
                    .ok();
        }
        api.put(
                        "/jobs/" + job + "c/experts",
                        Map.of("layers", 1, "experts", 2, "ranks", 2, "slots", 2, "delivery", "FASTDEPLOY"))
                .ok();

        assertThat(names("attention=true&limit=1")).containsExactly(job + "c");
        assertThat(names("label=team%3Dsearch&label=team")).containsExactly(job + "a", job + "c");
        assertThat(names("label=team%3Dsearch&cursor=" + job + "a")).containsExactly(job + "c");
        assertThat(api.get("/jobs?state=FINISHED").refused(400)).contains("'state' is not a parameter", "outcome");
        assertThat(api.get("/jobs?outcome=FINISHED").refused(422)).contains("FINISHED");
    }

    @Test
    void theFeedCanBeFollowedAndKeepsTheRecordOfADeletion() {
        api.put("/jobs/" + job, Map.of()).ok();
        time.pass(Duration.ofSeconds(6));
        String feed = "/jobs/" + job + "/events/feed";
        JsonNode start = api.get(feed).ok();
        assertThat(start.findValuesAsString("type")).containsExactly("JOB_CREATED");

        CompletableFuture<Api.Reply> next = api.sendAsync("GET", feed + "?wait=60s&after=" + start.get("cursor"), null);
        api.delete("/jobs/" + job);
        api.delete("/jobs/" + job);
        next.join().ok();
        time.pass(Duration.ofSeconds(6));
        assertThat(api.get("/events?after=" + start.get("cursor")).ok().get("items"))
                .filteredOn(event -> event.get("job").asString().equals(job))
                .singleElement()
                .satisfies(event -> assertThat(List.of(
                                event.get("type").asString(), event.get("actor").asString()))
                        .containsExactly("JOB_DELETED", "anonymous"));
    }

    @Test
    void aCursorFromBeforeARestoreIsTakenBackToTheNewestEvent() {
        api.put("/jobs/" + job, Map.of()).ok();
        long newest = api.get("/jobs/" + job + "/events").ok().at("/items/0/id").asLong();
        assertThat(api.get("/events?wait=5m&after=" + (newest + 1_000_000))
                        .ok()
                        .get("cursor")
                        .asLong())
                .isBetween(newest, newest + 1000);
    }

    @Test
    void onlyAJobThatHasEndedExpires(@Autowired JobExpiry expiry) {
        for (String name : List.of(job + "a", job + "b")) {
            api.put("/jobs/" + name, Map.of("expireAfter", "1m")).ok();
            api.put("/jobs/" + name + "/federation", Map.of("clientsPerRound", 1, "rounds", 2))
                    .ok();
        }
        api.post("/jobs/" + job + "a/federation/finish", Map.of()).ok();
        expiry.deleteExpired();
        assertThat(names("outcome=CANCELLED")).containsExactly(job + "a");

        time.pass(Duration.ofSeconds(61));
        expiry.deleteExpired();
        assertThat(names("")).containsExactly(job + "b");
    }
}
