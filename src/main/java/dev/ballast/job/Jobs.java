package dev.ballast.job;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Clock;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.stereotype.Service;

/** Creates, lists and deletes jobs. */
@Service
public class Jobs {
    static final String FEATURE = "job";

    private final JobRepository repository;
    private final Transactions transactions;
    private final Events events;
    private final Wakeups wakeups;
    private final ObjectProvider<Feature> features;
    private final Clock clock;

    Jobs(
            JobRepository repository,
            Transactions transactions,
            Events events,
            Wakeups wakeups,
            ObjectProvider<Feature> features,
            Clock clock) {
        this.repository = repository;
        this.transactions = transactions;
        this.events = events;
        this.wakeups = wakeups;
        this.features = features;
        this.clock = clock;
    }

    /** Changes a job's feature, creating the job if need be. If {@code work} refuses, nothing is created. */
    public <T> T declare(Scope scope, Supplier<T> work) {
        return transactions.create(scope, () -> findOrCreate(scope.job()), work);
    }

    JobView put(String name, @Nullable String description) {
        return transactions.insertOrUpdate(() -> {
            Job job = findOrCreate(name);
            if (description != null) {
                job.describe(description);
            }
            return view(job);
        });
    }

    public JobView show(String name) {
        return transactions.read(() -> view(find(name)));
    }

    public Page<JobView> list(Paging paging) {
        return transactions.read(() -> Page.of(
                repository.findByNameGreaterThanOrderByName(paging.afterName(), paging.fetch()),
                paging,
                Job::name,
                this::view));
    }

    public Page<EventView> events(String name, Paging paging) {
        return transactions.read(() -> events.page(find(name).name(), paging));
    }

    /** Removes the job with all that its features stored. Deleting a job that is gone changes nothing. */
    void delete(String name) {
        transactions.write(() -> {
            for (String feature : repository.featuresOf(Names.check("job", name))) {
                Scope scope = new Scope(name, feature);
                transactions.lock(scope);
                wakeups.wake(scope);
            }
            repository.deleteById(name);
            transactions.syncOnCommit();
            return name;
        });
    }

    private Job find(String name) {
        return repository
                .findById(Names.check("job", name))
                .orElseThrow(() -> Refusal.notFound("there is no job '%s'; GET /api/v1/jobs lists them", name));
    }

    private Job findOrCreate(String name) {
        return repository.findById(Names.check("job", name)).orElseGet(() -> {
            repository.insert(name, clock.instant());
            events.record(new Scope(name, FEATURE), "JOB_CREATED", "The job was created");
            return find(name);
        });
    }

    /** One job whose records cannot be read must not hide the others. */
    private static FeatureStatus status(Feature feature, String job) {
        try {
            return feature.status(job);
        } catch (RuntimeException fault) {
            if (StoreFaults.isOutage(fault)) {
                throw fault;
            }
            return new FeatureStatus(
                    feature.name(),
                    "unreadable",
                    List.of("its records cannot be read (" + fault.getMessage()
                            + "); delete the job, and declare it again"));
        }
    }

    private JobView view(Job job) {
        List<String> used = repository.featuresOf(job.name());
        return job.view(features.stream()
                .filter(feature -> used.contains(feature.name()))
                .sorted(Comparator.comparing(Feature::name))
                .map(feature -> status(feature, job.name()))
                .toList());
    }
}
