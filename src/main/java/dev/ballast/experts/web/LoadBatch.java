package dev.ballast.experts.web;

import dev.ballast.experts.rules.LoadReport;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.util.List;

/** Reports that are sent together, and taken in this order. */
@Schema(
        example =
                "{\"reports\": [{\"rank\": 0, \"layer\": 1, \"sequence\": 7, \"counts\": [[10, 20, 30, 40, 50, 100, 700, 900]]}]}")
record LoadBatch(@NotNull @Size(min = 1, max = 4096) List<@NotNull @Valid LoadReport> reports) {}
