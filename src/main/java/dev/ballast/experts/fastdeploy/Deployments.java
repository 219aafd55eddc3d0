package dev.ballast.experts.fastdeploy;

import dev.ballast.experts.EngineConcerns;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.job.Events;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.Transactions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.springframework.stereotype.Service;

/** What operators do with a FastDeploy deployment. */
@Service
public class Deployments implements EngineConcerns {
    private final Transactions transactions;
    private final ExpertJobs jobs;
    private final LinkRepository links;
    private final InstanceRepository instances;
    private final Timers timers;
    private final Events events;

    Deployments(
            Transactions transactions,
            ExpertJobs jobs,
            LinkRepository links,
            InstanceRepository instances,
            Timers timers,
            Events events) {
        this.transactions = transactions;
        this.jobs = jobs;
        this.links = links;
        this.instances = instances;
        this.timers = timers;
        this.events = events;
    }

    DeploymentView connect(String name, DeploymentSettings settings, Credentials credentials) {
        return change(name, job -> {
            if (job.settings().delivery() != Delivery.FASTDEPLOY) {
                throw Refusal.conflict(
                        "the job's delivery is %s; declare it with FASTDEPLOY first",
                        job.settings().delivery());
            }
            Optional<Link> present = links.findById(name);
            if (present.filter(link -> link.settings().equals(settings)
                            && link.credentials().equals(credentials))
                    .isPresent()) {
                return;
            }
            if (job.changeInFlight() != null) {
                throw Refusal.conflict(
                        "rearrangement %d is in flight; change the deployment when it has ended", job.changeInFlight());
            }
            links.save(new Link(name, settings, credentials));
            // An instance that stays keeps its last snapshot, so that its tokens are not counted again.
            Set<String> added = new TreeSet<>(settings.instances());
            instances.of(name).stream()
                    .filter(instance -> !added.remove(instance.address()))
                    .forEach(instances::delete);
            added.forEach(address -> instances.save(new Instance(new Instance.Key(name, address))));
            timers.start(Driver.nextVisit(job.scope()), Duration.ZERO);
            events.record(
                    job.scope(), "FASTDEPLOY_CONNECTED", "Driving FastDeploy at " + Words.list(settings.instances()));
        });
    }

    DeploymentView clear(String name) {
        return change(name, job -> {
            links.of(job).requestClear(true);
            timers.start(Driver.nextVisit(job.scope()), Duration.ZERO);
        });
    }

    DeploymentView releaseSwitch(String name) {
        return change(name, job -> {
            Link link = links.of(job);
            if (job.changeInFlight() == null || !link.settings().needsSwitchCall()) {
                throw Refusal.conflict(
                        "no switch call is due: only a round in flight on a PREFILL deployment with cordon has one");
            }
            link.releaseSwitch();
        });
    }

    public DeploymentView show(String name) {
        return jobs.read(name, this::view);
    }

    Statistics statistics(String name) {
        return jobs.read(name, job -> {
            List<Instance> all = instances.of(links.of(job).job());
            Map<String, long[][]> each = new TreeMap<>();
            all.forEach(instance -> each.put(instance.address(), Instance.total(job, List.of(instance))));
            return new Statistics(Instance.total(job, all), each);
        });
    }

    @Override
    public List<String> of(ExpertJob job) {
        if (job.settings().delivery() != Delivery.FASTDEPLOY) {
            return List.of();
        }
        Link link = links.findById(job.name()).orElse(null);
        if (link == null) {
            return List.of("no FastDeploy addresses have been given");
        }
        List<Instance> all = instances.of(job.name());
        List<String> concerns = new ArrayList<>(Findings.faults(all));
        if (link.holdsSwitch(job)) {
            concerns.add("FastDeploy has staged, and waits up to 30 s for the switch to be released");
        }
        if (Stream.of(Instance.total(job, all))
                .flatMapToLong(LongStream::of)
                .anyMatch(count -> count > Integer.MAX_VALUE)) {
            concerns.add("FastDeploy's counters sum past 32 bits, which would spoil its plan; clear them");
        }
        return concerns;
    }

    private DeploymentView view(ExpertJob job) {
        Link link = links.of(job);
        return new DeploymentView(
                link.settings(),
                link.status(),
                link.clearRequested(),
                link.holdsSwitch(job),
                link.sentSwitch(),
                instances.of(job.name()).stream().map(Instance::view).toList());
    }

    private DeploymentView change(String name, Consumer<ExpertJob> work) {
        Scope scope = ExpertJob.scope(name);
        return transactions.change(scope, () -> {
            ExpertJob job = jobs.get(scope);
            work.accept(job);
            return view(job);
        });
    }
}
