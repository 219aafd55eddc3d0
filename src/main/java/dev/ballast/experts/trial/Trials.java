package dev.ballast.experts.trial;

import dev.ballast.experts.delivery.engine.Replicas;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.trial.Trial;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What operators do with trials. */
@Service
public class Trials {
    private final ExpertStore store;
    private final ExpertWriter writer;
    private final Replicas replicas;
    private final IdempotencyKeys keys;

    Trials(ExpertStore store, ExpertWriter writer, Replicas replicas, IdempotencyKeys keys) {
        this.replicas = replicas;
        this.store = store;
        this.writer = writer;
        this.keys = keys;
    }

    public Optional<TrialView> latest(String name) {
        return store.read(name, job -> TrialRules.latest(job).map(trial -> view(job, trial)));
    }

    public TrialView start(String name, TrialRequest request, @Nullable String key) {
        IdempotencyKeys.Request keyed = IdempotencyKeys.Request.of(key, "a trial", request);
        return writer.change(name, job -> {
            String id = keys.once(job.scope(), keyed, () -> {
                Trial.Settings settings =
                        request.settings(Entrants.choose(job, replicas.fleet(name), request.replicas()));
                return String.valueOf(TrialRules.start(job, settings).id());
            });
            return view(job, TrialRules.find(job, Long.parseLong(id)));
        });
    }

    TrialView show(String name, long id) {
        return store.read(name, job -> view(job, TrialRules.find(job, id)));
    }

    Page<TrialView> list(String name, Paging paging) {
        long before = paging.beforeId();
        return store.read(
                name,
                job -> Page.of(
                        TrialRules.all(job).stream()
                                .filter(trial -> trial.id() < before)
                                .toList(),
                        paging,
                        Trial::id,
                        trial -> view(job, trial)));
    }

    TrialView cancel(String name, long id) {
        return writer.change(name, job -> view(job, TrialRules.cancel(job, id)));
    }

    private static TrialView view(ExpertJob job, Trial trial) {
        boolean latest = TrialRules.latest(job).orElseThrow().id() == trial.id();
        return TrialView.of(trial, latest ? TrialRules.participants(job) : List.of());
    }
}
