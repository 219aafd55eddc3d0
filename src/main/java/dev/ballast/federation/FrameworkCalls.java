package dev.ballast.federation;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.store.IdempotencyKeys;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What a framework that knows its own clients calls: choose among these, and here are the results. */
@Service
class FrameworkCalls {
    private final Coordinators coordinators;
    private final FederationStore store;
    private final FederationViews views;
    private final IdempotencyKeys keys;

    @Schema(example = "{\"candidates\": [\"a\", \"b\", \"c\"], \"count\": 2, \"info\": {\"a\": {\"samples\": 500}}}")
    record ChoiceRequest(
            @Schema(description = "The ids of all the clients that are online and free") @NotNull
            List<String> candidates,

            @Schema(description = "What is known of candidates. One that is left out keeps its info") @Nullable
            Map<String, @NotNull @Valid ClientInfo> info,

            @Schema(description = "Choose this many and wait for all; by default the job's target and over-selection")
            @Min(1)
            @Nullable
            Integer count,

            @Nullable Duration deadline) {}

    @Schema(example = "{\"results\": {\"a\": {\"round\": 1, \"loss\": 0.4, \"samples\": 500, \"seconds\": 12.5}}}")
    record ResultsRequest(
            @Schema(description = "By client") @NotNull @Size(max = 100_000)
            Map<String, @NotNull @Valid TrainingResult> results) {}

    record RoundProgress(
            FederationState state,
            @Nullable String endReason,
            @Nullable RoundView round,
            @Nullable Instant deadline,

            @Schema(description = "The clients that should be training now, replacements included")
            List<Assignment> training,

            List<Receipt> receipts) {}

    FrameworkCalls(Coordinators coordinators, FederationStore store, FederationViews views, IdempotencyKeys keys) {
        this.coordinators = coordinators;
        this.store = store;
        this.views = views;
        this.keys = keys;
    }

    RoundProgress choose(String job, ChoiceRequest request, @Nullable String key) {
        Map<String, Optional<ClientInfo>> offered = offered(request);
        String asked = Words.count(offered.size(), "candidate") + " #"
                + Integer.toHexString(offered.keySet().hashCode());
        return coordinators.change(job, coordinator -> {
            String number = keys.once(
                    FederationStore.scope(job), key, asked, () -> String.valueOf(open(coordinator, request, offered)));
            return progress(coordinator, Integer.parseInt(number), List.of());
        });
    }

    /** All the results are taken before the round may close, as the framework has them all in hand. */
    RoundProgress report(String job, ResultsRequest request) {
        request.results().keySet().forEach(id -> Names.check("client", id));
        return coordinators.change(job, coordinator -> {
            List<Receipt> receipts = new ArrayList<>();
            request.results()
                    .forEach((id, result) -> receipts.add(coordinator.results().take(id, result)));
            coordinator.rounds().advance();
            return progress(coordinator, coordinator.federation().round(), receipts);
        });
    }

    /** Returns the new round's number, or 0 when the job has ended. */
    private int open(Coordinator coordinator, ChoiceRequest request, Map<String, Optional<ClientInfo>> offered) {
        Federation federation = coordinator.federation();
        if (federation.settings().driver() != FederationSettings.Driver.FRAMEWORK) {
            throw Refusal.conflict(
                    "job '%s' opens its own rounds; declare a job with \"driver\": \"FRAMEWORK\" to offer candidates",
                    federation.job());
        }
        Duration deadline = FederationRequest.duration(
                "deadline", request.deadline(), federation.settings().roundDeadline());
        Rounds rounds = coordinator.rounds();
        rounds.current().ifPresent(rounds::close);
        if (federation.state().ended()) {
            return 0;
        }
        coordinator.attendance().offer(offered, store.limits().maxClients());
        int number = rounds.open(request.count(), deadline).number();
        rounds.advance();
        return number;
    }

    private RoundProgress progress(Coordinator coordinator, int round, List<Receipt> receipts) {
        Federation federation = coordinator.federation();
        return new RoundProgress(
                federation.state(),
                federation.endReason(),
                coordinator.ledger().round(round).map(Round::view).orElse(null),
                views.deadline(federation.job()),
                coordinator.ledger().training(round),
                receipts);
    }

    private static Map<String, Optional<ClientInfo>> offered(ChoiceRequest request) {
        Map<String, ClientInfo> infos = requireNonNullElse(request.info(), Map.of());
        Map<String, Optional<ClientInfo>> offered = new LinkedHashMap<>();
        request.candidates().forEach(id -> offered.put(Names.check("client", id), Optional.ofNullable(infos.get(id))));
        List<String> strays =
                infos.keySet().stream().filter(id -> !offered.containsKey(id)).toList();
        if (!strays.isEmpty()) {
            throw Refusal.invalid(
                    "info is given for %s; list each among the candidates too", Words.naming("client", strays));
        }
        return offered;
    }
}
