package dev.ballast.experts.loads;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Layout;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.GroupCommit;
import dev.ballast.platform.store.IdempotencyKeys;
import dev.ballast.platform.store.Transactions;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Adds reports to the open window, each once. Reports that arrive together are committed together. */
@Service
public class LoadIngestion {
    private final ExpertJobs jobs;
    private final Windows windows;
    private final Senders senders;
    private final IdempotencyKeys keys;
    private final JobMeters meters;
    private final GroupCommit<Submission, LoadReceipt> commits;

    private record Submission(LoadReport report, @Nullable String idempotencyKey) {}

    LoadIngestion(
            Transactions transactions,
            ExpertJobs jobs,
            Windows windows,
            Senders senders,
            IdempotencyKeys keys,
            JobMeters meters) {
        this.jobs = jobs;
        this.windows = windows;
        this.senders = senders;
        this.keys = keys;
        this.meters = meters;
        this.commits = new GroupCommit<>(transactions, scope -> new Batch(jobs.get(scope)));
    }

    /** Returns once the report is committed. Its sequence makes the key needless. */
    public LoadReceipt submit(String job, LoadReport report, @Nullable String idempotencyKey) {
        return commits.submit(
                ExpertJob.scope(job), new Submission(report, report.sequence() == null ? idempotencyKey : null));
    }

    /** Adds a report in the present transaction, which holds the job's lock. */
    public LoadReceipt add(ExpertJob job, LoadReport report) {
        Batch batch = new Batch(job);
        Submission submission = new Submission(report, null);
        batch.prepare(List.of(submission));
        LoadReceipt receipt = batch.apply(submission);
        batch.finish();
        return receipt;
    }

    private final class Batch implements GroupCommit.Group<Submission, LoadReceipt> {
        private final ExpertJob job;
        private final int ranks;
        private final LoadWindow window;
        private final LoadWindow.Tally tally;
        private final long reportsBefore;
        private final boolean wasReady;
        private final Map<Long, Layout> placements = new HashMap<>();
        private final Set<Sender> changed = new LinkedHashSet<>();
        private Map<Integer, Sender> known = Map.of();

        Batch(ExpertJob job) {
            this.job = job;
            this.ranks = job.topology().shape().ranks();
            this.window = windows.current(job);
            this.tally = window.new Tally();
            this.reportsBefore = window.reports();
            this.wasReady = window.isReady(job);
        }

        @Override
        public void prepare(List<Submission> submissions) {
            SortedSet<Integer> who = new TreeSet<>();
            submissions.forEach(submission -> who.add(submission.report().sender()));
            known = senders.load(job, who);
        }

        @Override
        public LoadReceipt apply(Submission submission) {
            long before = window.reports();
            keys.once(job.scope(), submission.idempotencyKey(), "a load report", () -> {
                count(submission.report());
                return "";
            });
            return new LoadReceipt(window.reports() > before, window.number(), job.liveVersion());
        }

        private void count(LoadReport report) {
            Integer rank = report.rank();
            if (rank != null && (rank < 0 || rank >= ranks)) {
                throw Refusal.invalid("rank is %d; the job has ranks 0 to %d", rank, ranks - 1);
            }
            Long version = report.placementVersion();
            Layout bySlot = version == null ? null : placements.computeIfAbsent(version, key -> jobs.version(job, key));
            ReportShape shape = ReportShape.of(report, job.settings(), bySlot);
            Sender sender = requireNonNull(known.get(report.sender()));
            boolean restarted = sender.isReplacedBy(report.incarnation());
            if (!restarted && isOld(report, sender.sequences())) {
                return;
            }
            boolean cumulative = report.kind() != CounterKind.DELTA;
            long[][] tokens = shape.byExpert(
                    cumulative
                            ? report.kind()
                                    .between(restarted ? null : senders.lastReading(job, report), report.counts())
                            : report.counts());
            long total = tally.totalWith(tokens);

            // Nothing below refuses, so a refused report has changed nothing.
            remember(sender, report);
            if (cumulative) {
                senders.keepReading(job, report);
            }
            tally.add(report.sender(), shape.layers(), tokens, total);
        }

        private static boolean isOld(LoadReport report, SeenSequences seen) {
            Long sequence = report.sequence();
            // An overtaken reading would look like a reset, and the later one holds its tokens already.
            return sequence != null
                    && (seen.contains(report.stream(), sequence)
                            || (report.kind() != CounterKind.DELTA && seen.hasLaterThan(report.stream(), sequence)));
        }

        private void remember(Sender sender, LoadReport report) {
            if (report.incarnation() != null) {
                senders.identify(job, sender, report.incarnation());
                changed.add(sender);
            }
            if (report.sequence() != null) {
                sender.sequences().add(report.stream(), report.sequence());
                changed.add(sender);
            }
        }

        @Override
        public void finish() {
            long added = window.reports() - reportsBefore;
            if (added == 0) {
                return;
            }
            tally.store();
            senders.save(job, changed);
            if (reportsBefore == 0) {
                windows.startDeadline(job);
            }
            if (!wasReady) {
                windows.announceIfReady(job, window);
            }
            meters.count("ballast.experts.reports", "Load reports counted", job.name(), (double) added);
        }
    }
}
