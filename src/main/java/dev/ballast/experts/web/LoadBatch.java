package dev.ballast.experts.web;

import dev.ballast.experts.rules.loads.LoadReport;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.util.List;

/** Reports that are sent together, and taken in this order. */
record LoadBatch(@NotNull @Size(min = 1, max = 4096) List<@NotNull @Valid LoadReport> reports) {}
