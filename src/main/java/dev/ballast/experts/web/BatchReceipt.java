package dev.ballast.experts.web;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** The answer to a batch of reports, sent once it is committed. */
record BatchReceipt(
        @Schema(description = "The reports that were neither retries nor refused")
        int counted,

        List<RefusedReport> refused) {

    /** What a report would have been answered, had it come alone. */
    record RefusedReport(
            @Schema(description = "Its place in the batch, from 0")
            int index,

            int status,
            String detail) {}
}
