package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.springframework.stereotype.Service;

/** What operators do with a FastDeploy deployment. */
@Service
public class Deployments {
    private final ExpertStore store;
    private final ExpertWriter writer;
    private final LinkRepository links;
    private final InstanceRepository instances;

    /** FastDeploy's own counters since its last switch or clear, as `[layer][expert]`. It plans from the total. */
    @Schema(name = "FastDeployStatistics")
    record Statistics(long[][] total, Map<String, long[][]> instances) {}

    Deployments(ExpertStore store, ExpertWriter writer, LinkRepository links, InstanceRepository instances) {
        this.store = store;
        this.writer = writer;
        this.links = links;
        this.instances = instances;
    }

    DeploymentView connect(String name, DeploymentSettings settings, Credentials credentials) {
        return change(name, job -> {
            if (job.settings().delivery() != DeliveryMode.FASTDEPLOY) {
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
            if (job.inFlight().isPresent()) {
                throw Refusal.conflict(
                        "rearrangement %d is in flight; change the deployment when it has ended",
                        job.inFlight().get().id());
            }
            present.ifPresentOrElse(
                    link -> link.reconnect(settings, credentials),
                    () -> links.save(new Link(name, settings, credentials)));
            // An instance that stays keeps its last snapshot, so that its tokens are not counted again.
            Set<String> added = new TreeSet<>(settings.instances());
            instances.of(name).stream()
                    .filter(instance -> !added.remove(instance.address()))
                    .forEach(instances::delete);
            added.forEach(address -> instances.save(new Instance(new Instance.Key(name, address))));
            job.effects().startTimer(FastDeployDelivery.NEXT_POLL, Duration.ZERO);
            job.effects()
                    .event(
                            "FASTDEPLOY_CONNECTED",
                            "Driving FastDeploy at " + Words.list(settings.instances())
                                    + (settings.hasLongAddressList() ? "; " + settings.addressListAdvice() : ""));
        });
    }

    DeploymentView clear(String name) {
        return change(name, job -> {
            links.of(job).requestClear();
            job.effects().startTimer(FastDeployDelivery.NEXT_POLL, Duration.ZERO);
        });
    }

    DeploymentView releaseSwitch(String name) {
        return change(name, job -> {
            Link link = links.of(job);
            if (job.inFlight().isEmpty() || !link.settings().needsSwitchCall()) {
                throw Refusal.conflict(
                        "no switch call is due: only a round in flight on a PREFILL deployment with cordon has one");
            }
            link.releaseSwitch();
        });
    }

    public DeploymentView show(String name) {
        return store.read(name, this::view);
    }

    Statistics statistics(String name) {
        return store.read(name, job -> {
            List<Instance> all = instances.of(links.of(job).job());
            Map<String, long[][]> each = new TreeMap<>();
            all.forEach(instance -> each.put(instance.address(), Instance.total(job, List.of(instance))));
            return new Statistics(Instance.total(job, all), each);
        });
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
        return writer.change(name, job -> {
            work.accept(job);
            return view(job);
        });
    }
}
