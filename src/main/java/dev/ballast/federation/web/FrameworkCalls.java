package dev.ballast.federation.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.Federation;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.rules.Receipt;
import dev.ballast.federation.rules.Round;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.rules.Rounds;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.store.FederationWriter;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.transactions.IdempotencyKeys;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What a framework that knows its own clients calls: choose among these, and here are the results. */
@Service
class FrameworkCalls {
    private final FederationWriter writer;
    private final FederationStore store;
    private final FederationViews views;
    private final IdempotencyKeys keys;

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

    FrameworkCalls(FederationWriter writer, FederationStore store, FederationViews views, IdempotencyKeys keys) {
        this.writer = writer;
        this.store = store;
        this.views = views;
        this.keys = keys;
    }

    RoundProgress choose(String job, ChoiceRequest request, @Nullable String key) {
        Map<String, Optional<ClientInfo>> offered = offered(request);
        IdempotencyKeys.Request asked = IdempotencyKeys.Request.of(
                key,
                Words.count(offered.size(), "candidate"),
                Arrays.asList(
                        new TreeSet<>(offered.keySet()),
                        new TreeMap<>(requireNonNullElse(request.info(), Map.of())),
                        request.count(),
                        request.deadline()));
        return writer.change(job, rules -> {
            String number =
                    keys.once(FederationStore.scope(job), asked, () -> String.valueOf(open(rules, request, offered)));
            return progress(rules, Integer.parseInt(number), List.of());
        });
    }

    /** All the results are taken before the round may close, as the framework has them all in hand. */
    RoundProgress report(String job, ResultsRequest request) {
        request.results().keySet().forEach(id -> Names.check("client", id));
        return writer.change(job, rules -> {
            List<Receipt> receipts = new ArrayList<>();
            request.results()
                    .forEach((id, result) -> receipts.add(rules.results().take(id, result)));
            rules.rounds().advance();
            return progress(rules, rules.federation().round(), receipts);
        });
    }

    /** Returns the latest round's number, or 0 when the job has ended. */
    private int open(FederationRules rules, ChoiceRequest request, Map<String, Optional<ClientInfo>> offered) {
        Federation federation = rules.federation();
        if (federation.settings().driver() != FederationSettings.Driver.FRAMEWORK) {
            throw Refusal.conflict(
                    "job '%s' opens its own rounds; declare a job with \"driver\": \"FRAMEWORK\" to offer candidates",
                    federation.job());
        }
        if (federation.state() == FederationState.PAUSED) {
            throw Refusal.conflict("job '%s' is paused; offer candidates again once it is resumed", federation.job());
        }
        boolean asynchronous = federation.settings().asynchronous();
        if (asynchronous && (request.count() != null || request.deadline() != null)) {
            throw Refusal.invalid("the settings of an asynchronous job size its rounds; leave out count and deadline");
        }
        Duration deadline = FederationRequest.duration(
                "deadline", request.deadline(), federation.settings().roundDeadline());
        Rounds rounds = rules.rounds();
        if (!asynchronous) {
            rounds.current().ifPresent(rounds::close);
        }
        if (federation.state().ended()) {
            return 0;
        }
        rules.enrolment().offer(offered, store.properties().maxClients());
        if (rounds.current().isEmpty()) {
            rounds.open(request.count(), deadline);
        }
        rounds.advance();
        return federation.round();
    }

    private RoundProgress progress(FederationRules rules, int round, List<Receipt> receipts) {
        Federation federation = rules.federation();
        return new RoundProgress(
                federation.state(),
                federation.endReason(),
                rules.records().round(round).map(Round::view).orElse(null),
                views.deadline(federation.job()),
                round == federation.round() || federation.settings().asynchronous()
                        ? rules.records().training()
                        : List.of(),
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
