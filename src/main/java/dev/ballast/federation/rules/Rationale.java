package dev.ballast.federation.rules;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ballast.federation.selection.Cutoff;
import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.federation.selection.Situation;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** How a round's first choice was made: enough to say, for any client, why it was passed over. */
public record Rationale(
        SelectorKind selector,
        Situation situation,
        @JsonProperty("yardstick") Cutoff cutoff,
        @Nullable Instant chosenAt) {}
