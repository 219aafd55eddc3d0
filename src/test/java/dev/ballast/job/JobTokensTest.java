package dev.ballast.job;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.security.JobTokenLookup;
import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.simple.JdbcClient;
import tools.jackson.databind.JsonNode;

class JobTokensTest extends ServerTest {
    private final String tokens = "/jobs/" + job + "/tokens";

    @Autowired
    private JobTokenLookup lookup;

    @Autowired
    private JdbcClient jdbc;

    @Test
    void aTokenIsShownOnceAndStoredHashed() {
        String token = secret(api.with("Idempotency-Key", "k")
                .post(tokens, Map.of("description", "trainers"))
                .ok());

        assertThat(token).matches("bal_[A-Za-z0-9]{40}");
        assertThat(lookup.jobOf(token)).contains(job);
        assertThat(api.get(tokens).text()).contains("trainers").doesNotContain(token);
        for (String table : List.of("job_token", "job_event", "idempotency_key")) {
            assertThat(jdbc.sql("select * from " + table + " where job = ?")
                            .param(job)
                            .query()
                            .listOfRows())
                    .isNotEmpty()
                    .asString()
                    .doesNotContain(token.substring(4));
        }
    }

    @Test
    void revokingStopsThatTokenAtOnceAndNoOther() {
        JsonNode revoked = api.post(tokens, null).ok();
        JsonNode kept = api.post(tokens, null).ok();
        assertThat(lookup.jobOf(secret(revoked))).contains(job);

        api.delete(tokens + "/" + revoked.get("id")).ok();
        api.delete(tokens + "/" + revoked.get("id")).ok();

        assertThat(lookup.jobOf(secret(revoked))).isEmpty();
        assertThat(lookup.jobOf(secret(kept))).contains(job);
        assertThat(events()).containsOnlyOnce("Token " + revoked.get("id") + " was revoked");
    }

    @Test
    void aRevocationByAnotherReplicaArrivesWithoutAMessage() {
        String token = secret(api.post(tokens, null).ok());
        assertThat(lookup.jobOf(token)).contains(job);

        jdbc.sql("delete from job_token where job = ?").param(job).update();

        org.awaitility.Awaitility.await().until(() -> lookup.jobOf(token).isEmpty());
    }

    @Test
    void aRetryLeavesOneWorkingToken() {
        Api retrying = api.with("Idempotency-Key", "k");
        JsonNode lost = retrying.post(tokens, null).ok();
        JsonNode received = retrying.post(tokens, null).ok();

        assertThat(api.get(tokens).ok().get("items").findValues("id")).containsExactly(received.get("id"));
        assertThat(lookup.jobOf(secret(lost))).isEmpty();
        assertThat(lookup.jobOf(secret(received))).contains(job);

        api.delete(tokens + "/" + received.get("id")).ok();
        assertThat(retrying.post(tokens, null).refused(409)).contains("was revoked");
    }

    @Test
    void aJobMadeAgainDoesNotInheritTokens() {
        String token = secret(api.post(tokens, null).ok());

        api.delete("/jobs/" + job).ok();
        api.put("/jobs/" + job, null).ok();

        assertThat(lookup.jobOf(token)).isEmpty();
    }

    @Test
    void theNumberOfTokensIsLimited() {
        api.put("/jobs/" + job, null).ok();
        for (int i = 1; i < JobTokens.MOST_PER_JOB; i += 333) {
            jdbc.sql("insert into job_token (job, hash, description, created_at) values "
                            + IntStream.range(i, i + 333)
                                    .mapToObj(n -> "(:job, '" + n + "', '', current_timestamp)")
                                    .collect(Collectors.joining(",")))
                    .param("job", job)
                    .update();
        }

        api.post(tokens, null).ok();
        assertThat(api.post(tokens, null).refused(422)).contains("limit of 1000 tokens");
    }

    private static String secret(JsonNode issued) {
        return issued.get("token").asString();
    }
}
