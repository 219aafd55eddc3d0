package dev.ballast.experts.loads;

import dev.ballast.experts.formats.LoadFiles;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.ExpertSettings;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Adds a load file that an engine wrote to a job's open window. */
@Service
class LoadFileUploads {
    private final ExpertJobs jobs;
    private final LoadIngestion ingestion;

    LoadFileUploads(ExpertJobs jobs, LoadIngestion ingestion) {
        this.jobs = jobs;
        this.ingestion = ingestion;
    }

    LoadReceipt upload(String job, byte[] file, @Nullable String idempotencyKey) {
        ExpertSettings settings = jobs.read(job, ExpertJob::settings);
        long[][] total = LoadFiles.read(file).totalFor(settings.modelLayers(), settings.experts());
        return ingestion.submit(job, LoadReport.summed(total), idempotencyKey);
    }
}
