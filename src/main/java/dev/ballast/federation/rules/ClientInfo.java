package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.Size;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a client says of itself. All of it is optional. */
public record ClientInfo(
        @Size(max = 128) @Nullable String deviceType,

        @Schema(description = "Training samples a second. Measured times replace it, and correct its unit")
        @DecimalMin("0")
        @DecimalMax("1e15")
        @Nullable
        Double computeCapacity,

        @Schema(description = "Mbit/s") @DecimalMin("0") @DecimalMax("1e15") @Nullable
        Double bandwidth,

        @Schema(description = "The size of its local data. With 0, it gets only a place that no other client takes")
        @Min(0)
        @Nullable
        Integer samples,

        @Nullable Map<String, String> labels) {

    public static final ClientInfo NONE = new ClientInfo(null, null, null, null, null);

    public ClientInfo {
        labels = labels == null ? null : Labels.check(labels);
    }
}
