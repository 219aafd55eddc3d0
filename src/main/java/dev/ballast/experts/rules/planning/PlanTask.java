package dev.ballast.experts.rules.planning;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.platform.Refusal;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * An automatic plan to make in the background. It is not stored: if it is lost, the rules ask for it again.
 *
 * @param subject what it plans. It replaces a waiting task of the same job and subject, and is ignored while one that is
 *     as urgent is being made
 * @param bytes the heap that it holds while it waits
 * @param wanted asked now and then while it waits, under no lock. Once this is false, the task is dropped
 * @param prepare reads the job when the task's turn comes, under no lock. The work that it returns gives the command that
 *     takes the result into the job
 * @param onRefusal the command to run instead if any of them fails, or the queue has no room. It must not hold the loads
 */
public record PlanTask(
        String subject,
        PlanPriority priority,
        long bytes,
        Predicate<ExpertJob> wanted,
        Function<ExpertJob, Supplier<Consumer<ExpertJob>>> prepare,
        BiConsumer<ExpertJob, Refusal> onRefusal) {

    /** The size of so many matrices of a job's loads or placements. */
    public static long bytesOf(ExpertSettings settings, int matrices) {
        return (long) matrices * settings.layers() * settings.slots() * Long.BYTES;
    }
}
