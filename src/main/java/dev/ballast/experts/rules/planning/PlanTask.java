package dev.ballast.experts.rules.planning;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Refusal;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * An automatic plan to make in the background. It is not stored: if it is lost, the rules ask for it again.
 *
 * @param subject what it plans. A task is dropped while another with the same subject is at work for the job
 * @param plan runs under no lock, and returns the command that takes its result into the job
 * @param onRefusal the command to run instead if either of them refuses
 */
public record PlanTask(String subject, Supplier<Consumer<ExpertJob>> plan, BiConsumer<ExpertJob, Refusal> onRefusal) {}
