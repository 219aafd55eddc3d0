package dev.ballast.platform;

/** One feature of one job: the unit of locking, waking and leasing. */
public record Scope(String job, String feature) {
    public Scope {
        Names.check("job", job);
    }

    /** The refusal for a job that does not exist or does not use this feature. */
    public Refusal undeclared() {
        return Refusal.notFound(
                "job '%s' has no %s; declare it with PUT /api/v1/jobs/%s/%s", job, feature, job, feature);
    }

    @Override
    public String toString() {
        return job + "/" + feature;
    }
}
