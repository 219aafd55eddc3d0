package dev.ballast.federation.web;

import dev.ballast.federation.rules.Client;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.ClientState;
import dev.ballast.federation.rules.Explainer;
import dev.ballast.federation.selection.ClientStatistics;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A client, and why the latest round did or did not choose it. */
public record FederatedClientView(
        String id,
        ClientState state,
        ClientInfo info,
        int timesChosen,
        @Schema(description = "Its results that counted") int timesCounted,

        @Schema(description = "The last round that chose it") @Nullable
        Integer lastRound,

        @Schema(description = "The last that it reported") @Nullable
        Double loss,

        @Schema(description = "As measured, without transfers") @Nullable
        Double secondsPerIteration,

        String reason,

        @Schema(description = "The failure that it reported for lastRound") @Nullable
        String failure) {

    static FederatedClientView of(Client client, Explainer explainer) {
        ClientStatistics statistics = client.statistics();
        return new FederatedClientView(
                client.id(),
                client.state(),
                client.profile().info(),
                statistics.chosen(),
                client.service().counted(),
                client.lastRound() > 0 ? client.lastRound() : null,
                statistics.explored() ? statistics.loss() : null,
                statistics.reports() > 0 ? statistics.secondsPerIteration() : null,
                explainer.explain(client),
                explainer.failure(client).orElse(null));
    }
}
