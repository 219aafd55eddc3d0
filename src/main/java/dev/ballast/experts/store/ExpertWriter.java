package dev.ballast.experts.store;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.Transactions;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** The one way to change an expert job: lock it, load it, let the rules decide, save it, and announce the effects. */
@Service
public class ExpertWriter {
    private final Jobs jobs;
    private final Transactions transactions;
    private final ExpertStore store;
    private final ExpertAnnouncer announcer;
    private final PlanQueue plans;
    private final GroupCommit<Function<ExpertJob, ?>, Object> commands;

    ExpertWriter(Jobs jobs, Transactions transactions, ExpertStore store, ExpertAnnouncer announcer, PlanQueue plans) {
        this.jobs = jobs;
        this.transactions = transactions;
        this.store = store;
        this.announcer = announcer;
        this.plans = plans;
        this.commands = groupCommit(job -> command -> requireNonNull(command.apply(job)));
    }

    /** Creates the job if need be. {@code resolve} makes its settings from those that it has, if it has any. */
    public void declare(
            String name, Function<Optional<ExpertSettings>, ExpertSettings> resolve, int @Nullable [][] placement) {
        jobs.declare(ExpertJob.scope(name), () -> {
            Optional<ExpertJob.Head> head = store.findHead(name);
            ExpertSettings settings = resolve.apply(head.map(ExpertJob.Head::settings));
            Placement declared = placement == null ? null : new Placement(settings.declaredRanks(), placement);
            String digest = placement == null ? null : DigestUtils.md5Hex(Matrices.pack(placement));
            ExpertJob job = store.open(name, head.orElseGet(() -> ExpertJob.Head.undeclared(settings, digest)));
            Declarations.declare(job, settings, declared, digest);
            save(job);
            return name;
        });
    }

    /** Runs a command in a transaction of its own. If it refuses, nothing is stored. */
    public <T> T change(String name, Function<ExpertJob, T> command) {
        return transactions.change(ExpertJob.scope(name), () -> {
            ExpertJob job = store.load(name);
            T answer = command.apply(job);
            save(job);
            return answer;
        });
    }

    public void run(String name, Consumer<ExpertJob> command) {
        change(name, job -> {
            command.accept(job);
            return name;
        });
    }

    /** Shares a transaction with the commands that arrive with it, so it must refuse before it changes anything. */
    @SuppressWarnings("unchecked")
    public <T> T changeInGroup(String name, Function<ExpertJob, T> command) {
        return (T) commands.submit(ExpertJob.scope(name), command);
    }

    /** For writes that have work to share besides the transaction. */
    public <I, O> GroupCommit<I, O> groupCommit(Function<ExpertJob, GroupCommit.Group<I, O>> opener) {
        return new GroupCommit<>(transactions, scope -> {
            ExpertJob job = store.load(scope.job());
            return opener.apply(job).andThen(() -> save(job));
        });
    }

    private void save(ExpertJob job) {
        store.save(job);
        announcer.announce(job);
        String name = job.name();
        for (PlanTask task : job.effects().plans()) {
            transactions.afterCommit(() -> plans.submit(queued(name, task)));
        }
    }

    private QueuedPlan queued(String name, PlanTask task) {
        BiConsumer<ExpertJob, Refusal> onRefusal = task.onRefusal();
        return new QueuedPlan(
                new QueuedPlan.Subject(name, task.subject()),
                task.priority(),
                task.bytes(),
                () -> transactions.read(() -> store.findHead(name)
                        .filter(head -> task.wanted().test(store.open(name, head)))
                        .isPresent()),
                () -> run(name, store.read(name, task.prepare()).get()),
                refusal -> {
                    if (refusal.kind() != Refusal.Kind.NOT_FOUND) {
                        run(name, job -> onRefusal.accept(job, refusal));
                    }
                });
    }
}
