package dev.ballast.roster.web;

import dev.ballast.platform.web.SharedJson;
import dev.ballast.roster.rules.generations.RoleView;
import java.util.List;
import org.springframework.boot.jackson.JacksonMixin;
import tools.jackson.databind.annotation.JsonSerialize;

/** Every member of a generation is sent the same lists. */
@JacksonMixin(RoleView.class)
interface EndpointListsMixin {
    @JsonSerialize(using = SharedJson.class)
    List<String> workerEndpoints();

    @JsonSerialize(using = SharedJson.class)
    List<String> serverEndpoints();

    @JsonSerialize(using = SharedJson.class)
    List<String> heterWorkerEndpoints();
}
