package dev.ballast.experts.rules.loads;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnation;
import java.util.ArrayList;
import java.util.IntSummaryStatistics;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Adds one transaction's reports to the open window, each once, and then tells the job's delivery. */
public final class LoadIngestion {
    private final ExpertJob job;
    private final LoadWindow before;
    private final List<CountedReport> counted = new ArrayList<>();
    private LoadWindow window;

    public LoadIngestion(ExpertJob job) {
        this.job = job;
        this.before = Windows.open(job);
        this.window = before;
    }

    /** Takes a report that comes alone. */
    public static void report(ExpertJob job, LoadReport report) {
        LoadIngestion ingestion = new LoadIngestion(job);
        ingestion.add(report);
        ingestion.finish();
    }

    /** Reads these reports' senders in one query. */
    public void expect(List<LoadReport> reports) {
        IntSummaryStatistics ranks =
                reports.stream().mapToInt(LoadReport::sender).summaryStatistics();
        job.table(Sender.Block.class)
                .prefetch(Sender.Block.numberOf(ranks.getMin()), Sender.Block.numberOf(ranks.getMax()));
    }

    /** False for a retry. A report that is refused has changed nothing. */
    public boolean add(LoadReport report) {
        ReportShape shape = ReportShape.of(job, report);
        job.delivery().checkReport(job.settings(), report);
        Sender known = Sender.of(job, report.sender());
        boolean restarted = known.judge(report.incarnation()) == Incarnation.NEW;
        Long sequence = report.sequence();
        boolean comparable = sequence != null && !restarted;
        boolean repeated = comparable && known.sequences().contains(report.stream(), requireNonNull(sequence));
        boolean overtaken = comparable && known.sequences().hasLaterThan(report.stream(), requireNonNull(sequence));
        boolean cumulative = report.kind() != CounterKind.DELTA;
        // An overtaken reading would look like a reset, and the later one holds its tokens already.
        if (repeated || (overtaken && cumulative)) {
            return false;
        }
        long[][] tokens = shape.byExpert(
                cumulative
                        ? report.kind().between(restarted ? null : lastReading(report), report.counts())
                        : report.counts());
        window = window.plus(report.sender(), shape.layers(), tokens);

        Incarnation incarnation = Sender.identify(job, report.sender(), report.incarnation());
        if (sequence != null) {
            Sender sender = Sender.of(job, report.sender());
            sender.sequences().add(report.stream(), sequence);
            sender.save(job);
        }
        if (cumulative) {
            job.table(Sender.Reading.class, report.sender())
                    .put(report.stream(), new Sender.Reading(report.stream(), report.counts()));
        }
        counted.add(new CountedReport(report, incarnation, shape.layers(), tokens, overtaken));
        return true;
    }

    public LoadReceipt receipt(boolean wasCounted) {
        return new LoadReceipt(wasCounted, window.number(), job.liveVersion());
    }

    public void finish() {
        if (!counted.isEmpty()) {
            Windows.save(job, window);
            job.effects().count("ballast.experts.reports", "Load reports counted", counted.size());
            job.delivery().reported(job, before, counted);
        }
    }

    private long @Nullable [][] lastReading(LoadReport report) {
        return job.table(Sender.Reading.class, report.sender())
                .find(report.stream())
                .map(Sender.Reading::counts)
                .orElse(null);
    }
}
