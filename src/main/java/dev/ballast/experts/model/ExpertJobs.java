package dev.ballast.experts.model;

import dev.ballast.experts.planner.Placements;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.Transactions;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;
import org.springframework.util.DigestUtils;

/** Finds expert jobs and keeps their placements. Call it in a transaction, which {@link #read} provides. */
@Service
public class ExpertJobs {
    /** Placements kept, the live one included, for reports by slot that name an earlier version. */
    private static final int VERSIONS_KEPT = 16;

    private final Transactions transactions;
    private final ExpertJobRepository jobs;
    private final PlacementRepository placements;

    ExpertJobs(Transactions transactions, ExpertJobRepository jobs, PlacementRepository placements) {
        this.transactions = transactions;
        this.jobs = jobs;
        this.placements = placements;
    }

    /** Answers a question about a job from one set of commits. */
    public <T> T read(String name, Function<ExpertJob, T> query) {
        return transactions.read(() -> query.apply(get(ExpertJob.scope(name))));
    }

    public Optional<ExpertJob> find(Scope scope) {
        return jobs.findById(scope.job());
    }

    public ExpertJob get(Scope scope) {
        return find(scope).orElseThrow(scope::undeclared);
    }

    public List<ExpertJob> all() {
        return jobs.findAll();
    }

    public ExpertJob create(Scope scope, ExpertSettings settings, int @Nullable [][] declared) {
        ExpertJob job = jobs.save(new ExpertJob(scope.job(), settings, digest(declared)));
        makeLive(
                job,
                new Layout(job.topology(), declared == null ? Placements.initial(settings.shape()) : declared),
                null);
        return job;
    }

    /** Whether this is the placement that the job was declared with, or the one that is live. */
    public boolean knows(ExpertJob job, int[][] placement) {
        return Objects.equals(digest(placement), job.declaredPlacement())
                || Arrays.deepEquals(placement, live(job).placement());
    }

    public Layout live(ExpertJob job) {
        return version(job, job.liveVersion());
    }

    public Layout version(ExpertJob job, long version) {
        return placements
                .findById(new PlacementVersion.Key(job.name(), version))
                .orElseThrow(() -> Refusal.invalid(
                        "placement version %d is not known; versions %d to %d are",
                        version, Math.max(1, job.liveVersion() - VERSIONS_KEPT + 1), job.liveVersion()))
                .read(job.settings());
    }

    /** Returns the new version. {@code change} is the rearrangement that brought it about. */
    public long makeLive(ExpertJob job, Layout layout, @Nullable Long change) {
        long version = job.advance(layout.topology(), change);
        placements.deleteUpTo(job.name(), version - VERSIONS_KEPT);
        return placements
                .save(new PlacementVersion(new PlacementVersion.Key(job.name(), version), layout))
                .version();
    }

    private static @Nullable String digest(int @Nullable [][] placement) {
        return placement == null ? null : DigestUtils.md5DigestAsHex(Matrices.pack(placement));
    }
}
