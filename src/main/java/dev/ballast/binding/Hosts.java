package dev.ballast.binding;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.tools.Inventory;
import dev.ballast.binding.tools.ToolOutputs;
import dev.ballast.binding.topology.Allotment;
import dev.ballast.binding.topology.Allotment.Grant;
import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.Allotter;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.DeviceChoice;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.Sharing;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.Limit;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;

/** Allots cores to the nodes that ask, and keeps what they reported. An answer depends on the request alone. */
@Service
public class Hosts {
    private final HostRepository repository;
    private final Transactions transactions;
    private final BindingProperties settings;
    private final Clock clock;

    /** All that a node needs to bind a process. */
    record HostAllotment(
            List<Device> devices,
            @Schema(description = "Within the allowed CPUs") List<Slice> allotment,

            @Schema(description = "The cores for the process, if the request named one") @Nullable
            Grant grant,

            List<String> notes) {}

    Hosts(HostRepository repository, Transactions transactions, BindingProperties settings, Clock clock) {
        this.repository = repository;
        this.transactions = transactions;
        this.settings = settings;
        this.clock = clock;
    }

    public Page<HostView> list(Paging paging) {
        return transactions.read(() -> Page.of(
                repository.findByNameGreaterThanOrderByName(paging.afterName(), paging.fetch()),
                paging,
                Host::name,
                Host::view));
    }

    public HostView show(String name) {
        return transactions.read(() -> repository
                .findById(Names.check("host", name))
                .orElseThrow(() -> unknown(name))
                .view());
    }

    HostAllotment describe(String name, HostFacts facts) {
        Names.check("host", name);
        Inventory inventory = read(facts.outputs(), facts.layout());
        List<Device> devices = inventory.devices();
        HostLayout layout = facts.layout();
        Sharing mode = requireNonNullElse(facts.mode(), Sharing.EXCLUSIVE);
        Allotter allotter = new Allotter(devices, layout, mode);
        Allotment whole = allotter.allot();
        Allotment allowed = facts.allowed() == null ? whole : allotter.allot(facts.allowed());
        HostFacts.HostProcess process = facts.process();
        Grant grant = process == null
                ? null
                : allowed.grant(DeviceChoice.choose(
                        devices,
                        requireNonNullElse(process.devices(), List.of()),
                        requireNonNullElse(process.env(), Map.of())));
        transactions.insertOrUpdate(() -> {
            Instant now = clock.instant();
            Host host = repository.findLockedByName(name).orElseGet(() -> add(name));
            List<AllottedDevice> others = host.devicesBeside(devices, layout.online(), now.minus(settings.retention()));
            host.describe(
                    new Host.Topology(
                            layout.online(),
                            layout.nodes(),
                            devices,
                            mode,
                            whole.slices(),
                            notes(inventory, whole),
                            others),
                    now);
            return name;
        });
        return new HostAllotment(devices, allowed.slices(), grant, notes(inventory, allowed));
    }

    BindingView report(String host, String name, BindingReport report) {
        Names.check("host", host);
        if (report.cpus().isEmpty()) {
            throw Refusal.invalid("cpus is empty; report the mask that was read back");
        }
        String owner = Caller.job().orElse(null);
        if (owner != null && report.job() != null && !owner.equals(report.job())) {
            throw new Refusal(
                    Refusal.Kind.FORBIDDEN,
                    "a token of job '%s' cannot report for job '%s'; send one of that job's tokens",
                    owner,
                    report.job());
        }
        BindingView binding = new BindingView(
                Names.check("binding", name),
                report.pid(),
                owner == null ? report.job() : owner,
                report.devices(),
                report.cpus(),
                report.memory(),
                clock.instant(),
                report.program(),
                report.container(),
                requireNonNullElse(report.buses(), List.of()),
                Boolean.TRUE.equals(report.ended()));
        return transactions.write(() -> {
            repository
                    .findLockedByName(host)
                    .orElseThrow(() -> unknown(host))
                    .add(binding, owner, settings.bindingsPerHost());
            return binding;
        });
    }

    void delete(String name) {
        transactions.write(() -> repository.deleteNamed(Names.check("host", name)));
    }

    /** Pods report under names that never come back. */
    @Scheduled(fixedDelayString = "1h", initialDelayString = "5m")
    void dropSilent() {
        transactions.write(() -> repository.deleteSilentSince(clock.instant().minus(settings.retention())));
    }

    /** The list is only a record, so a full one gives up its stalest host and never keeps a job from starting. */
    private Host add(String name) {
        long surplus = repository.count() + 1 - settings.hosts();
        if (surplus > 0) {
            repository.stalest(Limit.of(Math.toIntExact(surplus))).forEach(repository::deleteNamed);
        }
        repository.insert(name, clock.instant());
        return repository.findLockedByName(name).orElseThrow();
    }

    private static Inventory read(List<String> texts, HostLayout layout) {
        ToolOutputs outputs = new ToolOutputs().on(layout);
        for (int index = 0; index < texts.size(); index++) {
            outputs.tryRead("outputs[" + index + "]", texts.get(index));
        }
        Inventory inventory = outputs.inventory();
        if (inventory.devices().isEmpty()) {
            throw Refusal.invalid("%s", inventory.whyEmpty());
        }
        return inventory;
    }

    private static List<String> notes(Inventory inventory, Allotment allotment) {
        return Stream.concat(inventory.notes().stream(), allotment.notes().stream())
                .distinct()
                .toList();
    }

    private static Refusal unknown(String name) {
        return Refusal.notFound("there is no host '%s'; it appears with its first PUT /api/v1/hosts/%s", name, name);
    }
}
