package dev.ballast.experts.store;

import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.platform.Refusal;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * A plan in the {@link PlanQueue}.
 *
 * @param bytes the heap that it holds while it waits
 * @param wanted false once its job or its replica has gone
 * @param refused tells its owner why there will be no plan
 */
record QueuedPlan(
        Subject subject,
        PlanPriority priority,
        long bytes,
        BooleanSupplier wanted,
        Runnable work,
        Consumer<Refusal> refused) {

    /** What is planned, within a job. */
    record Subject(String job, String what) {}

    String job() {
        return subject.job();
    }
}
