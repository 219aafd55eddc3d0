package dev.ballast.job;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.ServerTest;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;
import tools.jackson.databind.JsonNode;

class JobsTest extends ServerTest {
    private final String path = "/jobs/" + job;

    @Autowired
    JdbcTemplate jdbc;

    @Test
    void aTextPastItsLimitIsMeasuredAndNotQuoted() {
        assertThat(api.put("/jobs/" + job, Map.of("description", "x".repeat(1001)))
                        .refused(422))
                .isEqualTo("description has 1001 characters: size must be between 0 and 1000");
    }

    @Test
    void createsShowsAndDeletes() {
        api.put(path, Map.of("description", "prefill")).ok();
        api.put(path, null).ok();

        assertThat(api.get(path).ok().get("description").asString()).isEqualTo("prefill");
        assertThat(events()).containsExactly("The job was created");

        api.delete(path).ok();
        assertThat(api.get(path).refused(404)).contains(job);
    }

    @Test
    void racingCreationsMakeOneJob() {
        IntStream.range(0, 16)
                .mapToObj(each -> api.sendAsync("PUT", path, "{}"))
                .toList()
                .forEach(reply -> reply.join().ok());

        assertThat(events()).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "roster | {\"maxWorkers\": 1} | update roster_record set document = '[' where job = ?",
                "federation | {\"clientsPerRound\": 1} | update federation set settings = '[' where job = ?"
            })
    void aJobThatCannotBeReadCostsTheOthersNothing(String feature, String declaration, String damage) {
        String damaged = job + "-damaged";
        api.put(path + "/" + feature, declaration).ok();
        api.put("/jobs/" + damaged + "/" + feature, declaration).ok();
        assertThat(jdbc.update(damage, damaged)).isPositive();
        try {
            assertThat(api.get("/jobs?limit=1000").ok().toString()).contains(job, "its records cannot be read");
            assertThat(metrics()).anyMatch(line -> line.startsWith("ballast_" + feature));
        } finally {
            api.delete("/jobs/" + damaged).ok();
        }
    }

    @Test
    void pagesByName() {
        List<String> names = List.of("zzpage1", "zzpage2", "zzpage3");
        names.forEach(name -> api.put("/jobs/" + name, "{}").ok());

        JsonNode first = api.get("/jobs?limit=2&cursor=zzpage0").ok();
        JsonNode second =
                api.get("/jobs?limit=2&cursor=" + first.get("next").asString()).ok();

        assertThat(first.findValuesAsString("name")).containsExactly("zzpage1", "zzpage2");
        assertThat(second.findValuesAsString("name")).containsExactly("zzpage3");
        assertThat(second.get("next").isNull()).isTrue();
    }
}
