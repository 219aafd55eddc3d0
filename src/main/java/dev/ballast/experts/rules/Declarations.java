package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.lang.reflect.RecordComponent;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Declares a job's experts, changes its settings, and pauses its automatic triggers. */
public final class Declarations {
    private Declarations() {}

    /** {@code digest} is that of the {@code declared} placement. */
    public static void declare(
            ExpertJob job, ExpertSettings wanted, @Nullable Placement declared, @Nullable String digest) {
        wanted.serving().check();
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
        boolean knownShape = sameButGroups(wanted.shape(), present.shape())
                || sameButGroups(wanted.shape(), job.rankSet().shape());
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
        if (wanted.shadow() != present.shadow()) {
            job.delivery().modeWasSet(job);
        }
    }

    /** Leaves every replica to its own balancer. */
    public static void handBack(ExpertJob job) {
        if (!job.settings().shadow()) {
            configure(job, job.settings().inShadowMode());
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
            job.delivery().leave(job);
        }
        job.configure(wanted);
        job.effects().event("EXPERTS_CONFIGURED", "The settings changed: " + changes(before, wanted));
        job.delivery().configured(job, before);
    }

    private static boolean sameButGroups(Shape one, Shape other) {
        return new Shape(one.layers(), one.experts(), one.ranks(), one.slots(), one.nodes(), 0)
                .equals(new Shape(other.layers(), other.experts(), other.ranks(), other.slots(), other.nodes(), 0));
    }

    private static String changes(ExpertSettings before, ExpertSettings after) {
        return Stream.of(ExpertSettings.class.getRecordComponents())
                .filter(setting -> !valueOf(setting, before).equals(valueOf(setting, after)))
                .map(setting -> "%s from %s to %s"
                        .formatted(setting.getName(), valueOf(setting, before), valueOf(setting, after)))
                .collect(Collectors.joining(", "));
    }

    private static String valueOf(RecordComponent setting, ExpertSettings settings) {
        try {
            Object value = setting.getAccessor().invoke(settings);
            return value instanceof Duration time ? Durations.format(time) : Objects.toString(value, "none");
        } catch (ReflectiveOperationException impossible) {
            throw new LinkageError(setting.getName(), impossible);
        }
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
