package dev.ballast.federation.web;

import dev.ballast.federation.rules.ClientState;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.ClientRows;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A federated job. */
public record FederationView(
        String job,
        FederationState state,

        @Schema(description = "Why it finished or failed") @Nullable
        String endReason,

        int completedRounds,

        @Schema(description = "Rounds in a row that closed below the quorum")
        int emptyRounds,

        @Schema(description = "The latest round") @Nullable RoundView round,

        @Schema(description = "The address of the latest model") @Nullable
        String model,

        @Schema(description = "The round whose model the aggregator has yet to publish") @Nullable
        Integer awaitedRound,

        @Schema(description = "Of the open round, of the wait for a model, or of the wait for the next round") @Nullable
        Instant deadline,

        @Schema(description = "The first 100 clients that are at work")
        List<String> waitingFor,

        Census clients,
        FederationSettings settings) {

    /** The registered clients. Those that the label filter excludes are in none of the three states. */
    @Schema(name = "ClientCensus")
    public record Census(int registered, int idle, int training, int offline, int excluded) {
        static Census of(List<ClientRows.Group> groups) {
            return new Census(
                    count(groups, group -> true),
                    count(groups, group -> group.admitted() && group.state() == ClientState.IDLE),
                    count(groups, group -> group.admitted() && group.state() == ClientState.TRAINING),
                    count(groups, group -> group.admitted() && group.state() == ClientState.OFFLINE),
                    count(groups, group -> !group.admitted()));
        }

        private static int count(List<ClientRows.Group> groups, Predicate<ClientRows.Group> which) {
            return groups.stream()
                    .filter(which)
                    .mapToInt(ClientRows.Group::clients)
                    .sum();
        }
    }
}
