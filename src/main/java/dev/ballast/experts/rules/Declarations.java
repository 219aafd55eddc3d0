package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Declares a job's experts, changes its settings, and pauses its automatic triggers. */
public final class Declarations {
    private Declarations() {}

    /** {@code digest} is that of the {@code declared} placement. */
    public static void declare(
            ExpertJob job, ExpertSettings wanted, @Nullable Placement declared, @Nullable String digest) {
        job.delivery(wanted.delivery()).checkDeclaration(wanted, declared);
        if (job.liveVersion() == 0) {
            job.makeLive(
                    declared == null ? new Placement(job.rankSet(), Placements.initial(wanted.shape())) : declared,
                    null);
            Windows.reset(job);
            Lifecycle.startCounters(job);
            job.effects().event("EXPERTS_DECLARED", "Declared " + describe(wanted));
            return;
        }
        ExpertSettings present = job.settings();
        // After a resize, ranks of both the first and the present size may repeat their PUT.
        boolean knownShape = wanted.shape().equals(present.shape())
                || wanted.shape().equals(job.rankSet().shape());
        if (!knownShape || !wanted.denseLayers().equals(present.denseLayers())) {
            throw Refusal.conflict(
                    "job '%s' has %s, and cannot change to %s; resize it with a rearrangement, or delete it first",
                    job.name(), describe(present), describe(wanted));
        }
        if (declared != null
                && !Objects.equals(digest, job.storedHead().declaredPlacement())
                && !Arrays.deepEquals(declared.experts(), job.live().experts())) {
            throw Refusal.conflict(
                    "job '%s' has another placement already; leave `placement` out, or delete the job first",
                    job.name());
        }
        if (!wanted.equals(present)) {
            configure(job, wanted);
        }
    }

    public static void pause(ExpertJob job, boolean paused) {
        if (job.paused() != paused) {
            job.pause(paused);
            job.effects()
                    .event(
                            paused ? "TRIGGERS_PAUSED" : "TRIGGERS_RESUMED",
                            "An operator " + (paused ? "paused" : "resumed") + " the automatic triggers");
            job.delivery().configured(job, job.settings());
        }
    }

    private static void configure(ExpertJob job, ExpertSettings wanted) {
        ExpertSettings before = job.settings();
        if (wanted.delivery() != before.delivery()) {
            job.inFlight().ifPresent(inFlight -> {
                throw Refusal.conflict(
                        "delivery cannot change to %s while rearrangement %d is in flight",
                        wanted.delivery(), inFlight.id());
            });
        }
        job.configure(wanted);
        job.effects()
                .event(
                        "EXPERTS_CONFIGURED",
                        "The settings changed; trigger is %s and delivery is %s"
                                .formatted(wanted.trigger(), wanted.delivery()));
        job.delivery().configured(job, before);
    }

    private static String describe(ExpertSettings settings) {
        return "%s%s of %d experts in %d slots on %s%s%s"
                .formatted(
                        Words.count(settings.layers(), "layer"),
                        settings.denseLayers().isEmpty() ? "" : " (" + Words.list(settings.denseLayers()) + " dense)",
                        settings.experts(),
                        settings.slots(),
                        Words.count(settings.ranks(), "rank"),
                        settings.nodes() == 1 ? "" : " and " + settings.nodes() + " nodes",
                        settings.groups() == 0 ? "" : ", in " + Words.count(settings.groups(), "group"));
    }
}
