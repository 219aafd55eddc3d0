package dev.ballast.experts.web;

import dev.ballast.experts.formats.Counts;
import dev.ballast.experts.rules.Instruction;
import dev.ballast.experts.rules.LoadReport;
import dev.ballast.platform.web.SharedJson;
import org.springframework.boot.jackson.JacksonMixin;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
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

    /** Lets negative values through, because whether they are allowed depends on a field that may come later. */
    static final class CountsReader extends ValueDeserializer<long[][]> {
        @Override
        public long[][] deserialize(JsonParser in, DeserializationContext context) {
            return Counts.read(in, "counts", true);
        }
    }
}
