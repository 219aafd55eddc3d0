package dev.ballast.experts.offline;

import dev.ballast.experts.catalogue.Backend;
import dev.ballast.experts.catalogue.Catalogue;
import dev.ballast.experts.catalogue.CostEstimate;
import dev.ballast.experts.catalogue.ExpertSize;
import dev.ballast.experts.catalogue.Hardware;
import dev.ballast.experts.planner.Costs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the options say of the machines: their costs, as the user measured them or as the catalogue knows them.
 *
 * @param costs null if they are unknown, and then a plan balances tokens
 * @param nodes the domains of fast links
 * @param memoryBytes one rank's, if the hardware was named
 */
record Deployment(
        @Nullable Costs costs, int nodes, @Nullable Long memoryBytes, List<String> notes) {
    static Deployment of(PlanOptions options) {
        String hardware = options.hardware();
        String backend = options.backend();
        if (hardware == null && backend == null) {
            if (options.costs() != null) {
                batch(options);
            }
            return new Deployment(options.costs(), Objects.requireNonNullElse(options.nodes(), 1), null, List.of());
        }
        if (options.costs() != null) {
            throw Refusal.invalid("costs take the place of the hardware and the backend; give one or the other");
        }
        if (hardware == null) {
            throw Refusal.invalid("a backend needs the hardware too, one of %s", String.join(", ", Hardware.labels()));
        }
        long memory = Hardware.named(hardware).memoryBytes();
        if (backend == null) {
            throw Refusal.invalid(
                    "the hardware needs a backend too, one of %s; the engines' default is all-gather on most hardware",
                    String.join(", ", Backend.labels()));
        }
        Backend.named(backend);
        int ranks = Objects.requireNonNull(options.ranks());
        CostEstimate estimate =
                Catalogue.estimate(expert(options), hardware, backend, ranks, options.nodes(), batch(options));
        List<String> notes = new ArrayList<>(List.of(estimate.source()));
        if (estimate.nodes() != Objects.requireNonNullElse(options.nodes(), 1)) {
            notes.add("A node is a domain of fast links, and on this hardware the %s were taken to fill %d."
                    .formatted(Words.count(ranks, "rank"), estimate.nodes()));
        }
        return new Deployment(estimate.costs(), estimate.nodes(), memory, notes);
    }

    private static int batch(PlanOptions options) {
        Integer batch = options.batch();
        if (batch == null) {
            throw Refusal.invalid("a plan for time needs batch: the tokens of one step over all ranks, such as 4096");
        }
        return batch;
    }

    private static ExpertSize expert(PlanOptions options) {
        Integer hidden = options.hidden();
        Long weights = options.expertWeights();
        Long bytes = options.expertBytes();
        if (hidden == null || weights == null) {
            throw Refusal.invalid("the hardware's costs depend on an expert's size; give the model's config.json");
        }
        if (weights == 0) {
            throw Refusal.invalid(
                    "the model's configuration does not say how wide an expert is; give costs in place of the hardware");
        }
        if (bytes == null) {
            throw Refusal.invalid(
                    "the model's configuration does not say how many bits a weight has; give the expert's bytes, which are %d in FP8",
                    weights);
        }
        return new ExpertSize(hidden, weights, bytes);
    }
}
