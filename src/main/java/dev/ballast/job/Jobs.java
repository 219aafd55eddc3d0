package dev.ballast.job;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.config.Limits;
import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.data.domain.Limit;
import org.springframework.stereotype.Service;

/** Creates, lists and deletes jobs. */
@Service
public class Jobs {
    static final String FEATURE = "job";

    private static final Limit READ_AT_ONCE = Limit.of(500);

    private final JobRepository repository;
    private final Transactions transactions;
    private final Events events;
    private final Wakeups wakeups;
    private final ObjectProvider<Feature> features;
    private final Clock clock;
    private final int mostJobs;

    Jobs(
            JobRepository repository,
            Transactions transactions,
            Events events,
            Wakeups wakeups,
            ObjectProvider<Feature> features,
            Clock clock,
            Limits limits) {
        this.repository = repository;
        this.transactions = transactions;
        this.events = events;
        this.wakeups = wakeups;
        this.features = features;
        this.clock = clock;
        this.mostJobs = limits.jobs();
    }

    /** Changes a job's feature, creating the job if need be. If {@code work} refuses, nothing is created. */
    public <T> T declare(Scope scope, Supplier<T> work) {
        return transactions.create(scope, () -> findOrCreate(scope.job()), work);
    }

    JobView put(String name, JobRequest request) {
        return view(transactions.insertOrUpdate(() -> {
            Job job = findOrCreate(name);
            job.change(request);
            return job;
        }));
    }

    public JobView show(String name) {
        return view(transactions.read(() -> find(name)));
    }

    public Page<JobView> list(JobFilter filter, Paging paging) {
        List<JobView> found = new ArrayList<>();
        int wanted = paging.fetch().max();
        List<Job> read = jobsAfter(paging.afterName());
        while (!read.isEmpty() && found.size() < wanted) {
            read.stream()
                    .filter(filter::admits)
                    .map(this::view)
                    .filter(filter::admits)
                    .limit(wanted - found.size())
                    .forEach(found::add);
            read = jobsAfter(read.get(read.size() - 1).name());
        }
        return Page.of(found, paging, JobView::name, view -> view);
    }

    public Page<EventView> events(String name, Paging paging) {
        return transactions.read(() -> events.page(find(name).name(), paging));
    }

    public Page<EventView> events(String name, String feature, Paging paging) {
        return transactions.read(() -> events.page(new Scope(find(name).name(), feature), paging));
    }

    /** Removes the job with all that its features stored. Deleting a job that is gone changes nothing. */
    public void delete(String name) {
        deleteIf(name, () -> true, "a caller asked for it");
    }

    /** {@code condition} is asked under all the job's locks. */
    void deleteIf(String name, BooleanSupplier condition, String why) {
        transactions.write(() -> {
            for (String feature : repository.featuresOf(Names.check("job", name))) {
                Scope scope = new Scope(name, feature);
                transactions.lock(scope);
                wakeups.wake(scope);
            }
            if (repository.existsById(name) && condition.getAsBoolean()) {
                repository.deleteById(name);
                events.recordDeletion(name, why);
            }
            return name;
        });
    }

    private List<Job> jobsAfter(String name) {
        return transactions.read(() -> repository.findByNameGreaterThanOrderByName(name, READ_AT_ONCE));
    }

    private Job find(String name) {
        return repository
                .findById(Names.check("job", name))
                .orElseThrow(() -> Refusal.notFound("there is no job '%s'; GET /api/v1/jobs lists them", name));
    }

    private Job findOrCreate(String name) {
        return repository.findById(Names.check("job", name)).orElseGet(() -> {
            if (repository.count() >= mostJobs) {
                throw Refusal.invalid(
                        "the server has its limit of %d jobs; delete those that have ended, or raise ballast.limits.jobs",
                        mostJobs);
            }
            repository.insert(name, clock.instant());
            events.record(new Scope(name, FEATURE), "JOB_CREATED", "The job was created");
            return find(name);
        });
    }

    /** One job whose records cannot be read must not hide the others, so each is read in a transaction of its own. */
    private FeatureStatus status(Feature feature, String job) {
        try {
            return transactions.read(() -> feature.status(job));
        } catch (RuntimeException fault) {
            if (StoreFaults.isOutage(fault)) {
                throw fault;
            }
            if (!transactions.read(() -> repository.existsById(job))) {
                return new FeatureStatus(feature.name(), "deleted", List.of());
            }
            return new FeatureStatus(
                    feature.name(),
                    "unreadable",
                    List.of("its records cannot be read (" + fault.getMessage()
                            + "); delete the job, and declare it again"));
        }
    }

    private JobView view(Job job) {
        List<String> used = transactions.read(() -> repository.featuresOf(job.name()));
        return job.view(features.stream()
                .filter(feature -> used.contains(feature.name()))
                .sorted(Comparator.comparing(Feature::name))
                .map(feature -> status(feature, job.name()))
                .toList());
    }
}
