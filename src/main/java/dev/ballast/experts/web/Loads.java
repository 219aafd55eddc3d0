package dev.ballast.experts.web;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.loads.LoadIngestion;
import dev.ballast.experts.rules.loads.LoadReceipt;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.IdempotencyKeys;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Takes load reports. Those that arrive together are committed together. */
@Service
class Loads {
    private final ExpertStore store;
    private final IdempotencyKeys keys;
    private final GroupCommit<Submission<?>, Object> commits;

    /** One request's reports, and how to count them and answer. */

    /** The answer to a load file, sent once its total is committed. */

    /** The answer to a batch of reports, sent once it is committed. */
    record BatchReceipt(
            @Schema(description = "The reports that were neither retries nor refused")
            int counted,

            List<RefusedReport> refused) {

        /** What a report would have been answered, had it come alone. */
        record RefusedReport(
                @Schema(description = "Its place in the batch, from 0")
                int index,

                int status,
                String detail) {}
    }

    record UploadReceipt(
            @Schema(description = "False for a retry") boolean counted,
            @Schema(description = "The open window") long window,

            @Schema(description = "The version of the live placement")
            long placementVersion,

            @Schema(description = "What was guessed in reading the file")
            List<String> notes) {}

    private record Submission<T>(List<LoadReport> reports, Function<LoadIngestion, T> count) {}

    Loads(ExpertStore store, ExpertWriter writer, IdempotencyKeys keys) {
        this.store = store;
        this.keys = keys;
        this.commits = writer.groupCommit(job -> new Group(new LoadIngestion(job)));
    }

    /** Completes once the report is committed. Its sequence makes the key needless. */
    CompletableFuture<LoadReceipt> offer(String job, LoadReport report, @Nullable String key) {
        IdempotencyKeys.Request request =
                IdempotencyKeys.Request.of(report.sequence() == null ? key : null, "a load report", report);
        Scope scope = ExpertJob.scope(job);
        return commit(scope, new Submission<>(List.of(report), ingestion -> {
            boolean counted = keys.earlierResult(scope, request).isEmpty() && ingestion.add(report);
            keys.once(scope, request, () -> "");
            return ingestion.receipt(counted);
        }));
    }

    /** One that is refused costs the others nothing. */
    BatchReceipt submitAll(String job, List<LoadReport> reports) {
        return GroupCommit.await(
                commit(ExpertJob.scope(job), new Submission<>(reports, ingestion -> countAll(ingestion, reports))));
    }

    /** Adds the total of a load file that an engine wrote. */
    UploadReceipt upload(String job, byte[] file, @Nullable String key) {
        ExpertSettings settings = store.read(job, ExpertJob::settings);
        LoadTrace trace = LoadFiles.read(file);
        List<String> notes = new ArrayList<>(trace.notes());
        long[][] total = trace.totalFor(settings.modelLayers(), settings.experts(), notes::add);
        notes.addAll(trace.doubts(settings.shape().slotsPerRank()));
        LoadReceipt receipt =
                GroupCommit.await(offer(job, LoadReport.summed(Arrays.copyOf(total, settings.layers())), key));
        return new UploadReceipt(receipt.counted(), receipt.window(), receipt.placementVersion(), notes);
    }

    @SuppressWarnings("unchecked")
    private <T> CompletableFuture<T> commit(Scope scope, Submission<T> submission) {
        return (CompletableFuture<T>) commits.offer(scope, submission);
    }

    private static BatchReceipt countAll(LoadIngestion ingestion, List<LoadReport> reports) {
        int counted = 0;
        List<BatchReceipt.RefusedReport> refused = new ArrayList<>();
        for (int index = 0; index < reports.size(); index++) {
            try {
                if (reports.get(index).sequence() == null) {
                    throw Refusal.invalid("a report in a batch needs a sequence, so that a retry counts once");
                }
                counted += ingestion.add(reports.get(index)) ? 1 : 0;
            } catch (Refusal refusal) {
                refused.add(new BatchReceipt.RefusedReport(index, refusal.kind().status(), refusal.getMessage()));
            }
        }
        return new BatchReceipt(counted, refused);
    }

    private record Group(LoadIngestion ingestion) implements GroupCommit.Group<Submission<?>, Object> {
        @Override
        public void prepare(List<Submission<?>> submissions) {
            ingestion.expect(submissions.stream()
                    .flatMap(submission -> submission.reports().stream())
                    .toList());
        }

        @Override
        public Object apply(Submission<?> submission) {
            return requireNonNull(submission.count().apply(ingestion));
        }

        @Override
        public void finish() {
            ingestion.finish();
        }
    }
}
