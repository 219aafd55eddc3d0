package dev.ballast.experts.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.testing.Api;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** A job and a plan that are given a made-up configuration: 1 dense layer, 2 with 8 experts, and 1 draft layer. */
class ModelRoutesTest extends ExpertServerTest {
    private static final String CONFIG = """
            {"num_hidden_layers": 3, "first_k_dense_replace": 1, "num_nextn_predict_layers": 1, "n_routed_experts": 8,
             "n_group": 2, "n_shared_experts": 2, "hidden_size": 10, "moe_intermediate_size": 5, "dtype": "float16",
             "time_step_limit": [0.0, Infinity], "limits": {"low": -Infinity, "unset": NaN}}""";

    private JsonNode declareModel(String more) {
        return api.put(
                        path,
                        "{\"ranks\": 4, \"slots\": 12, \"trigger\": \"MANUAL\", " + more + "\"model\": " + CONFIG + "}")
                .ok();
    }

    private JsonNode upload(String csv) {
        return api.with("Content-Type", "text/csv")
                .post(path + "/loads/files", csv)
                .ok();
    }

    @Test
    void aJobTakesItsShapeFromTheModelAndExportsItsDraftLayer() {
        JsonNode settings =
                declareModel("\"nodes\": 2, \"mixPlacement\": true, ").get("settings");

        assertThat(settings.toString())
                .contains(
                        "\"layers\":3", "\"denseLayers\":[0]", "\"experts\":8", "\"groups\":0", "\"expertBytes\":300");
        assertThat(api.get(path + "/placement/file?format=sglang").ok().get("physical_to_logical_map"))
                .hasSize(3);
        JsonNode map = api.get(path + "/placement/file?format=vllm-ascend").ok().get("layer_list");
        assertThat(map).hasSize(3);
        assertThat(map.get(2).findValues("device_expert")).hasToString("[[0,1,2,8], [2,3,4,9], [4,5,6,8], [6,7,0,9]]");
    }

    @Test
    void onlyTheModelMayHoldNumbersThatAreNotFinite() {
        assertThat(api.put(path, "{\"ranks\": 4, \"slots\": 12, \"model\": " + CONFIG + ", \"minGain\": NaN}")
                        .status())
                .isEqualTo(400);
    }

    @Test
    void aJobsSettingsCanBeSentBackAsItsDeclaration() {
        for (String mixed : new String[] {"", "\"mixPlacement\": true, "}) {
            JsonNode settings = declareModel(mixed).get("settings");

            assertThat(settings.get("pinnedExperts").asInt()).isEqualTo(mixed.isEmpty() ? 0 : 2);
            assertThat(api.put(path, settings.toString()).ok().get("settings")).isEqualTo(settings);
        }
    }

    @Test
    void aListMayOmitTheLastExpertsAndHaveADraftLayer() {
        declareModel("");

        assertThat(upload("layer,expert,count\n1,0,5\n2,3,7\n3,0,9").get("notes"))
                .isEmpty();

        assertThat(sums())
                .isDeepEqualTo(new long[][] {new long[8], {5, 0, 0, 0, 0, 0, 0, 0}, {0, 0, 0, 7, 0, 0, 0, 0}});
        assertThat(upload("layer,expert,count\n0,0,5\n1,3,7").get("notes").toString())
                .contains("numbered 0 to 1", "1 to 2");
    }

    @Test
    void aPlanTakesTheModelAndAnEnginesFileComesWithItsNotes() {
        String loads =
                "\"ranks\": 4, \"slots\": 12, \"loads\": [[0, 0, 0, 0, 0, 0, 0, 0], [9, 1, 2, 3, 4, 5, 6, 7], [9, 1, 2, 3, 4, 5, 6, 8]]";

        assertThat(api.post("/plans", "{" + loads + ", \"model\": " + CONFIG + "}")
                        .ok()
                        .get("layerIds"))
                .hasToString("[0,1,2,3]");
        Api.Reply file = api.post("/plans?format=vllm-ascend", "{" + loads + "}");
        assertThat(file.headers().allValues("Ballast-Note"))
                .anyMatch(note -> note.contains("layer 0 was taken to be dense"));
    }
}
