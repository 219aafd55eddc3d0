package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElseGet;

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
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Answers the replicas' cycles, and shows them. */
@Service
public class Replicas {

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

    /** Whether a proposal with this first reason starts from a placement that no replica has really had. */
    public static boolean isShadow(String reason) {
        return reason.startsWith(ShadowMode.REASON);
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

    CycleAnswer answer(String job, String replica, long cycle, CycleRequest request, Duration patience) {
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
                            earlier, () -> own.completeAsync(() -> workOut(question, request, patience), Runnable::run))
                    .join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        } finally {
            answering.remove(question, own);
        }
    }

    private CycleAnswer workOut(Question asked, CycleRequest request, Duration patience) {
        long deadline = System.nanoTime() + patience.toNanos();
        // It asks again only if the plan that it waited for was one for an earlier cycle.
        for (int attempt = 0; attempt < 2; attempt++) {
            Optional<CycleAnswer> answer = writer.change(
                    asked.job(),
                    job -> Optional.of(CycleRules.begin(job, asked.replica(), asked.cycle(), request))
                            .filter(replica -> replica.last().outcome() != Replica.Outcome.PLANNING)
                            .map(replica -> CycleAnswer.of(job, replica, asked.routes())));
            if (answer.isPresent()) {
                return answer.get();
            }
            if (!plans.await(
                    asked.job(), Cycle.subject(asked.replica()), Duration.ofNanos(deadline - System.nanoTime()))) {
                break;
            }
        }
        return writer.change(
                asked.job(),
                job -> CycleAnswer.of(
                        job, CycleRules.defer(job, asked.replica(), asked.cycle(), request), asked.routes()));
    }
}
