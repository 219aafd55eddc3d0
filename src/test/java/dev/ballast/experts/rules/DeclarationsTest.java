package dev.ballast.experts.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.store.Matrices;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.simple.JdbcClient;

class DeclarationsTest extends ExpertServerTest {
    @Autowired
    private JdbcClient jdbc;

    @ParameterizedTest
    @EnumSource(DeliveryMode.class)
    void everyDeliveryRefusesAPlacementOfAnotherShape(DeliveryMode delivery) {
        int[] row = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 99};
        assertThat(declare("delivery", delivery, "placement", new int[][] {{0, 1}})
                        .refused(422))
                .contains("has 1 layer");
        assertThat(declare("delivery", delivery, "placement", new int[][] {{0, 1}, {0, 1}})
                        .refused(422))
                .contains("has 2 slots");
        assertThat(declare("delivery", delivery, "placement", new int[][] {row, row})
                        .refused(422))
                .contains("expert 99");
    }

    @Test
    void aStoredPlacementThatCannotBeReadHarmsOnlyItsJob() {
        declare().ok();
        report(SKEWED).ok();
        jdbc.sql("update expert_placement set placement = ? where job = ?")
                .params(Matrices.pack(new int[][] {{0, 1}}), job)
                .update();
        assertThat(concerns()).contains("its records cannot be read");
        assertThat(api.get("//actuator/prometheus").status()).isEqualTo(200);
        api.delete("/jobs/" + job);
    }

    @Test
    void startsWithExpertsInOrder() {
        declare().ok();

        assertThat(live()[1]).containsExactly(0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3);
    }

    @Test
    void aRepeatedPutChangesNothing() {
        int[] row = {7, 6, 5, 4, 3, 2, 1, 0, 7, 6, 5, 4};
        Object[] declaration = {"placement", new int[][] {row, row}, "delivery", "IMMEDIATE"};
        declare(declaration).ok();
        rearrange(SKEWED);
        api.post(path + "/pause", null).ok();
        int[][] planned = live();
        List<String> before = events();

        assertThat(declare(declaration).ok().get("paused").asBoolean()).isTrue();

        assertThat(live()).isDeepEqualTo(planned);
        assertThat(planned[0]).isNotEqualTo(row);
        assertThat(events()).isEqualTo(before);
    }

    @Test
    void settingsMayChangeButNotTheShape() {
        declare().ok();

        assertThat(declare("coolDown", "90s").ok().at("/settings/coolDown").asString())
                .isEqualTo("90s");
        assertThat(declare("slots", 16).refused(409)).contains("12 slots", "16 slots");
        assertThat(declare("denseLayers", List.of(0)).refused(409)).contains("0 dense");
    }

    @Test
    void anImpossibleDeclarationSaysWhatWouldFitAndCreatesNothing() {
        assertThat(declare("experts", 256, "slots", 256, "ranks", 3).refused(422))
                .contains("256 slots do not divide among 3 ranks; 258 would");
        assertThat(declare("denseLayers", List.of(2)).refused(422)).contains("layer 2");
        assertThat(declare("delivery", "PIGEON").refused(400)).contains("delivery", "PIGEON", "IMMEDIATE");
        assertThat(declare("coolDown", "soon").refused(400)).contains("coolDown", "soon", "30s");
        assertThat(declare("ranks", 4.5).refused(400)).contains("ranks", "whole number");
        assertThat(api.put(path, "{\"ranks\": 4, \"slots\": 12}").refused(422)).contains("layers is required");
        assertThat(api.get(path).refused(404)).contains("PUT /api/v1" + path);
        api.get("/jobs/" + job).refused(404);
    }

    @Test
    void metricsGoWithTheJob() {
        declare("delivery", "IMMEDIATE").ok();
        rearrange(SKEWED);
        report(SKEWED, "rank", 0).ok();

        assertThat(metrics())
                .anyMatch(line -> line.startsWith("ballast_experts_balance{"))
                .anyMatch(line -> line.startsWith("ballast_experts_in_flight_seconds{"))
                .anyMatch(line -> line.matches("ballast_experts_missing_ranks.* 3.0"))
                .anyMatch(line -> line.matches("ballast_experts_reports_total.* 2.0"))
                .anyMatch(line -> line.matches("ballast_experts_moves_total.* [1-9].*"))
                .anyMatch(line -> line.matches("ballast_experts_planning_seconds_count.* 1"))
                .anyMatch(line -> line.matches("ballast_experts_rearrangements_total.*DONE.* 1.0"));

        api.delete("/jobs/" + job).ok();
        assertThat(metrics()).isEmpty();
    }
}
