package dev.ballast.federation.web;

import static java.util.Objects.requireNonNull;

import dev.ballast.federation.rules.Client;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.ClientState;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.Receipt;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.federation.store.FederationAnnouncer;
import dev.ballast.federation.store.FederationProperties;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.store.FederationWriter;
import dev.ballast.federation.web.Strategies.Standing;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.timers.Heartbeats;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;
import org.springframework.web.context.request.async.DeferredResult;

/** What clients call: register, poll, report and leave. Each call renews the client's lease. */
@Service
public class ClientCalls {
    private final FederationWriter writer;
    private final Strategies strategies;
    private final FederationProperties properties;
    private final Heartbeats heartbeats;
    private final LongPolls longPolls;

    ClientCalls(
            FederationWriter writer,
            Strategies strategies,
            FederationProperties properties,
            Heartbeats heartbeats,
            LongPolls longPolls) {
        this.writer = writer;
        this.strategies = strategies;
        this.properties = properties;
        this.heartbeats = heartbeats;
        this.longPolls = longPolls;
    }

    /** {@code update} makes the client's new info of what it said before. */
    public void register(String job, String id, UnaryOperator<ClientInfo> update) {
        Names.check("client", id);
        writer.changeInGroup(job, rules -> {
            requireClientsDrive(job, rules.federation().settings());
            Client known = rules.records().clients(List.of(id)).get(id);
            ClientInfo info = update.apply(
                    known == null ? ClientInfo.NONE : known.profile().info());
            rules.enrolment().register(Map.of(id, Optional.of(info)), properties.maxClients());
        });
    }

    /** A long poll is held for half the lease at most, so that a client that vanished is soon missed. */
    public <T> DeferredResult<T> poll(String job, String id, @Nullable Duration wait, Function<Strategy, T> form) {
        Standing standing = hear(job, id, true);
        DeferredResult<T> reply = new DeferredResult<>(-1L);
        if (wait == null || wait.isZero()) {
            reply.setResult(form.apply(strategies.of(standing, false)));
            return reply;
        }
        Duration held =
                Collections.min(List.of(wait, standing.settings().clientLease().dividedBy(2)));
        AtomicBoolean waits = new AtomicBoolean();
        return longPolls.await(
                new Topic(FederationStore.scope(job), id),
                held,
                () -> {
                    Strategy strategy = strategies.of(strategies.standing(job, id), true);
                    waits.set(strategy.nextState() == Strategy.NextState.WAIT);
                    return form.apply(strategy);
                },
                answer -> !waits.get());
    }

    /** Unlike a poll, it does not say that the client is free. */
    public Strategy heartbeat(String job, String id) {
        return strategies.of(hear(job, id, false), false);
    }

    public Receipt report(String job, String id, TrainingResult result) {
        Names.check("client", id);
        AtomicReference<Receipt> answer = new AtomicReference<>();
        writer.changeInGroup(job, rules -> {
            answer.set(rules.report(id, result));
            renew(job, id, rules.federation().settings());
        });
        Receipt receipt = requireNonNull(answer.get());
        if (receipt.outcome() == Receipt.Outcome.UNASSIGNED) {
            throw Refusal.conflict("%s", receipt.detail());
        }
        return receipt;
    }

    void leave(String job, String id) {
        Names.check("client", id);
        writer.changeInGroup(job, rules -> {
            requireClientsDrive(job, rules.federation().settings());
            rules.enrolment().lose(List.of(rules.client(id).id()));
        });
    }

    /** Writes only when the client comes back or gives up a closed round. An ended job answers even a stranger. */
    private Standing hear(String job, String id, boolean asking) {
        Standing standing = strategies.standing(job, id);
        if (standing.state().ended()) {
            return standing;
        }
        requireClientsDrive(job, standing.settings());
        if (standing.client() == null) {
            throw FederationRules.unregistered(job, id);
        }
        renew(job, id, standing.settings());
        if (standing.client() == ClientState.OFFLINE || (asking && standing.straggles())) {
            writer.changeInGroup(job, rules -> rules.enrolment().hear(rules.client(id), asking));
            return strategies.standing(job, id);
        }
        return standing;
    }

    private void renew(String job, String id, FederationSettings settings) {
        heartbeats.renew(
                new Timer(FederationStore.scope(job), FederationAnnouncer.CLIENT_LEASE, id), settings.clientLease());
    }

    private static void requireClientsDrive(String job, FederationSettings settings) {
        if (settings.driver() != FederationSettings.Driver.CLIENTS) {
            throw Refusal.conflict(
                    "a framework drives job '%s'; offer its clients with POST /api/v1/jobs/%s/federation/rounds",
                    job, job);
        }
    }
}
