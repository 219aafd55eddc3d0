package dev.ballast.job;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How a job's work has ended, from the best to the worst. */
public enum JobOutcome {
    SUCCEEDED,
    /** It went on without Ballast, which will not hear how it ends. */
    HANDED_OFF,
    CANCELLED,
    FAILED;

    /** The worst of its features' outcomes. Null while any of them is running, or if none of them is of a kind that ends. */
    static @Nullable JobOutcome of(List<FeatureStatus> features) {
        return features.stream().anyMatch(FeatureStatus::running)
                ? null
                : features.stream()
                        .map(FeatureStatus::outcome)
                        .filter(Objects::nonNull)
                        .max(Comparator.naturalOrder())
                        .orElse(null);
    }
}
