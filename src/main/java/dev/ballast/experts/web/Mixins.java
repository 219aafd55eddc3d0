package dev.ballast.experts.web;

import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.platform.web.SharedJson;
import org.springframework.boot.jackson.JacksonMixin;
import tools.jackson.databind.annotation.JsonDeserialize;
import tools.jackson.databind.annotation.JsonSerialize;

/** How the rules' records are read from requests and written to replies. */
final class Mixins {
    private Mixins() {}

    @JacksonMixin(LoadReport.class)
    interface Report {
        @JsonDeserialize(using = CountsReader.class)
        long[][] counts();
    }

    /** Every rank is sent the same map. */
    @JacksonMixin(Instruction.LayerAssignment.class)
    interface Assignment {
        @JsonSerialize(using = SharedJson.class)
        int[][] expertSlots();
    }
}
