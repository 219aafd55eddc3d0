package dev.ballast.experts.loads;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Layout;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.transactions.Transactions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.stereotype.Service;

/** Adds reports to the open window, each once. Reports that arrive together are committed together. */
@Service
public class LoadIngestion {
    private final ExpertJobs jobs;
    private final Windows windows;
    private final Senders senders;
    private final IdempotencyKeys keys;
    private final JobMeters meters;
    private final ApplicationEventPublisher publisher;
    private final GroupCommit<Submission, LoadReceipt> commits;
    private final GroupCommit<List<LoadReport>, BatchReceipt> batchCommits;

    private record Submission(LoadReport report, @Nullable String idempotencyKey) {}

    LoadIngestion(
            Transactions transactions,
            ExpertJobs jobs,
            Windows windows,
            Senders senders,
            IdempotencyKeys keys,
            JobMeters meters,
            ApplicationEventPublisher publisher) {
        this.jobs = jobs;
        this.windows = windows;
        this.senders = senders;
        this.keys = keys;
        this.meters = meters;
        this.publisher = publisher;
        this.commits = new GroupCommit<>(transactions, scope -> new Batch(jobs.get(scope)));
        this.batchCommits = new GroupCommit<>(transactions, scope -> new Relayed(new Batch(jobs.get(scope))));
    }

    /** Returns once the report is committed. Its sequence makes the key needless. */
    public LoadReceipt submit(String job, LoadReport report, @Nullable String idempotencyKey) {
        return commits.submit(
                ExpertJob.scope(job), new Submission(report, report.sequence() == null ? idempotencyKey : null));
    }

    /** Commits many reports at once. One that is refused costs the others nothing. */
    BatchReceipt submitAll(String job, List<LoadReport> reports) {
        return batchCommits.submit(ExpertJob.scope(job), reports);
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

    private record Relayed(Batch batch) implements GroupCommit.Group<List<LoadReport>, BatchReceipt> {
        @Override
        public void prepare(List<List<LoadReport>> requests) {
            batch.prepare(requests.stream()
                    .flatMap(List::stream)
                    .map(report -> new Submission(report, null))
                    .toList());
        }

        @Override
        public BatchReceipt apply(List<LoadReport> reports) {
            int counted = 0;
            List<BatchReceipt.RefusedReport> refused = new ArrayList<>();
            for (int index = 0; index < reports.size(); index++) {
                try {
                    if (reports.get(index).sequence() == null) {
                        throw Refusal.invalid("a report in a batch needs a sequence, so that a retry counts once");
                    }
                    counted += batch.apply(new Submission(reports.get(index), null))
                                    .counted()
                            ? 1
                            : 0;
                } catch (Refusal refusal) {
                    refused.add(
                            new BatchReceipt.RefusedReport(index, refusal.kind().status(), refusal.getMessage()));
                }
            }
            return new BatchReceipt(counted, refused);
        }

        @Override
        public void finish() {
            batch.finish();
        }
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
        private final List<LayersReported.Row> byLayer = new ArrayList<>();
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
            keys.once(
                    job.scope(),
                    IdempotencyKeys.Request.of(submission.idempotencyKey(), "a load report", submission.report()),
                    () -> {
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
            if (job.settings().delivery().goesByLayer()) {
                noteLayers(report, shape.layers(), tokens, !restarted && isOvertaken(report, sender.sequences()));
            }
            remember(sender, report);
            if (cumulative) {
                senders.keepReading(job, report);
            }
            tally.add(report.sender(), shape.layers(), tokens, total);
        }

        /** The tokens of an overtaken report still count, but what the rank held then is no news. */
        private void noteLayers(LoadReport report, int[] layers, long[][] tokens, boolean overtaken) {
            int[][] held = overtaken ? null : report.held();
            for (int row = 0; row < layers.length; row++) {
                if (!job.settings().denseLayers().contains(layers[row])) {
                    byLayer.add(new LayersReported.Row(
                            layers[row], report.rank(), tokens[row], held == null ? null : held[row]));
                }
            }
        }

        private static boolean isOvertaken(LoadReport report, SeenSequences seen) {
            return report.sequence() != null && seen.hasLaterThan(report.stream(), report.sequence());
        }

        private static boolean isOld(LoadReport report, SeenSequences seen) {
            Long sequence = report.sequence();
            // An overtaken reading would look like a reset, and the later one holds its tokens already.
            return sequence != null
                    && (seen.contains(report.stream(), sequence)
                            || (report.kind() != CounterKind.DELTA && isOvertaken(report, seen)));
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
            if (job.settings().delivery().goesByLayer()) {
                publisher.publishEvent(new LayersReported(job, byLayer));
            } else {
                if (reportsBefore == 0) {
                    windows.startDeadline(job);
                }
                if (!wasReady) {
                    windows.announceIfReady(job, window);
                }
            }
            meters.count("ballast.experts.reports", "Load reports counted", job.name(), (double) added);
        }
    }
}
