package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElseGet;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Proposal;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.store.PlanQueue;
import dev.ballast.platform.Names;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Answers the replicas' cycles, and shows them. */
@Service
public class Replicas {
    /** An engine is waiting, and would rather keep its placement for a cycle than wait for other plans. */
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private final ExpertStore store;
    private final ExpertWriter writer;
    private final PlanQueue plans;

    /** Where every rank of a replica asks, those that ask together share one answer. */
    private final Map<Question, CompletableFuture<CycleAnswer>> answering = new ConcurrentHashMap<>();

    private record Question(
            String job, String replica, @Nullable String incarnation, long cycle, boolean routes) {}

    Replicas(ExpertStore store, ExpertWriter writer, PlanQueue plans) {
        this.store = store;
        this.writer = writer;
        this.plans = plans;
    }

    /** Empty for a job with another delivery. */
    public List<ReplicaView> list(String name) {
        return store.read(
                name,
                job -> job.delivery() instanceof EngineDelivery
                        ? Fleet.all(job).stream().map(ReplicaView::of).toList()
                        : List.of());
    }

    void forget(String name, String replica) {
        writer.run(
                name, job -> Fleet.find(job, replica).ifPresent(found -> Fleet.forget(job, found, "it was deleted")));
    }

    CycleAnswer answer(String job, String replica, long cycle, CycleRequest request) {
        Question question = new Question(
                job,
                Names.check("replica", replica),
                request.incarnation(),
                cycle,
                Boolean.TRUE.equals(request.routes()));
        CompletableFuture<CycleAnswer> own = new CompletableFuture<>();
        CompletableFuture<CycleAnswer> earlier = answering.putIfAbsent(question, own);
        try {
            return requireNonNullElseGet(
                            earlier, () -> own.completeAsync(() -> workOut(question, request), Runnable::run))
                    .join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        } finally {
            answering.remove(question, own);
        }
    }

    private CycleAnswer workOut(Question asked, CycleRequest request) {
        Optional<Supplier<Proposal>> planning =
                writer.change(asked.job(), job -> CycleRules.begin(job, asked.replica(), asked.cycle(), request));
        if (planning.isPresent()) {
            Proposal proposal = plan(asked, request, planning.get());
            writer.run(asked.job(), job -> CycleRules.finish(job, asked.replica(), asked.cycle(), request, proposal));
        }
        return store.read(
                asked.job(),
                job -> CycleAnswer.of(
                        job, CycleRules.current(job, asked.replica(), asked.cycle(), request), asked.routes()));
    }

    /** Null when the server is busy, unless the replica cannot serve without a plan. */
    private @Nullable Proposal plan(Question asked, CycleRequest request, Supplier<Proposal> planning) {
        ExpertSettings settings = store.read(asked.job(), ExpertJob::settings);
        return request.resolve(settings).canServe(settings)
                ? plans.inTurn(PATIENCE, planning).orElse(null)
                : plans.inTurn(planning);
    }
}
