package dev.ballast.federation;

import static java.util.Objects.requireNonNull;

import dev.ballast.federation.Strategies.Standing;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.lease.Lease;
import dev.ballast.platform.lease.Leases;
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
class ClientCalls {
    private final Coordinators coordinators;
    private final Strategies strategies;
    private final FederationLimits limits;
    private final Leases leases;
    private final LongPolls longPolls;

    ClientCalls(
            Coordinators coordinators,
            Strategies strategies,
            FederationLimits limits,
            Leases leases,
            LongPolls longPolls) {
        this.coordinators = coordinators;
        this.strategies = strategies;
        this.limits = limits;
        this.leases = leases;
        this.longPolls = longPolls;
    }

    /** {@code update} makes the client's new info of what it said before. */
    void register(String job, String id, UnaryOperator<ClientInfo> update) {
        Names.check("client", id);
        coordinators.changeInGroup(job, coordinator -> {
            requireClientsDrive(job, coordinator.federation().settings());
            Client known = coordinator.ledger().clients(List.of(id)).get(id);
            ClientInfo info = update.apply(
                    known == null ? ClientInfo.NONE : known.profile().info());
            coordinator.attendance().register(Map.of(id, Optional.of(info)), limits.maxClients());
        });
    }

    /** A long poll is held for half the lease at most, so that a client that vanished is soon missed. */
    <T> DeferredResult<T> poll(String job, String id, @Nullable Duration wait, Function<Strategy, T> form) {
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
    Strategy heartbeat(String job, String id) {
        return strategies.of(hear(job, id, false), false);
    }

    Receipt report(String job, String id, TrainingResult result) {
        Names.check("client", id);
        AtomicReference<Receipt> answer = new AtomicReference<>();
        coordinators.changeInGroup(job, coordinator -> {
            answer.set(coordinator.report(id, result));
            renew(job, id, coordinator.federation().settings());
        });
        Receipt receipt = requireNonNull(answer.get());
        if (receipt.outcome() == Receipt.Outcome.UNASSIGNED) {
            throw Refusal.conflict("%s", receipt.detail());
        }
        return receipt;
    }

    void leave(String job, String id) {
        Names.check("client", id);
        coordinators.changeInGroup(job, coordinator -> {
            requireClientsDrive(job, coordinator.federation().settings());
            coordinator.attendance().lose(List.of(coordinator.client(id).id()));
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
            throw Coordinator.unregistered(job, id);
        }
        renew(job, id, standing.settings());
        if (standing.client() == ClientState.OFFLINE || (asking && standing.straggles())) {
            coordinators.changeInGroup(
                    job, coordinator -> coordinator.attendance().hear(coordinator.client(id), asking));
            return strategies.standing(job, id);
        }
        return standing;
    }

    private void renew(String job, String id, FederationSettings settings) {
        leases.heartbeat(new Lease(FederationStore.scope(job), ServerEffects.CLIENT_LEASE, id), settings.clientLease());
    }

    private static void requireClientsDrive(String job, FederationSettings settings) {
        if (settings.driver() != FederationSettings.Driver.CLIENTS) {
            throw Refusal.conflict(
                    "a framework drives job '%s'; offer its clients with POST /api/v1/jobs/%s/federation/rounds",
                    job, job);
        }
    }
}
