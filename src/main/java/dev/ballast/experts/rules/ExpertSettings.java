package dev.ballast.experts.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import java.time.Duration;
import java.util.Arrays;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A job's declaration, with the defaults filled in. The shape is the declared one, which a resize leaves as it was. */
public record ExpertSettings(
        int layers,
        SortedSet<Integer> denseLayers,
        int experts,
        int ranks,
        int slots,
        int nodes,
        int groups,
        TriggerMode trigger,
        DeliveryMode delivery,
        @Nullable Integer maxMoves,
        @Nullable Long expertBytes,
        long minTokens,
        double minGain,
        Duration coolDown,
        Duration reportDeadline,
        Duration stageDeadline,
        Duration switchDeadline,
        int history,
        @Nullable MindieSettings mindie,
        Dispatch dispatch,
        @Nullable Double movePrice,
        boolean shadow,
        @Nullable Integer replicasAtOnce,
        @Nullable Duration replicaTimeout,
        SortedSet<Integer> draftLayers,
        int pinnedExperts) {
    public ExpertSettings {
        // Format version 1 stored none.
        dispatch = requireNonNullElse(dispatch, Dispatch.EVEN);
        draftLayers = requireNonNullElse(draftLayers, new TreeSet<>());
    }

    /** The request with what the job asks of all its plans. */
    public PlanRequest applyTo(PlanRequest plain) {
        PlanRequest request = plain.withDispatch(dispatch);
        request = maxMoves == null ? request : request.withMaxMoves(maxMoves);
        return movePrice == null ? request : request.withMovePrice(movePrice);
    }

    public void requireNoMindie() {
        if (mindie != null) {
            throw Refusal.invalid("mindie needs delivery OBSERVED, not %s", delivery);
        }
    }

    public void requireNoReplicas() {
        if (shadow || replicasAtOnce != null || replicaTimeout != null) {
            throw Refusal.invalid("shadow, replicasAtOnce and replicaTimeout need delivery ENGINE, not %s", delivery);
        }
    }

    public Shape shape() {
        return new Shape(layers, experts, ranks, slots, nodes, groups);
    }

    public RankSet declaredRanks() {
        return new RankSet(shape(), new TreeSet<>());
    }

    /** The declared shape on another number of ranks, each with as many slots as before. */
    public Shape shapeOn(int rankCount, int nodeCount) {
        return new Shape(layers, experts, rankCount, Math.multiplyExact(slots / ranks, rankCount), nodeCount, groups);
    }

    /** The whole model. Draft layers that come after the job's own are not balanced, but have rows in exports. */
    public ModelLayers modelLayers() {
        return new ModelLayers(layers, denseLayers).withDraft(draftLayers);
    }

    /** The shape without its dense layers. */
    public Shape moeShape(Shape all) {
        return new Shape(moeLayers().length, experts, all.ranks(), all.slots(), all.nodes(), all.groups());
    }

    /** The rows of the layers that have experts. */
    public <T> T[] moeRows(T[] rows) {
        int[] moe = moeLayers();
        T[] kept = Arrays.copyOf(rows, moe.length);
        Arrays.setAll(kept, index -> rows[moe[index]]);
        return kept;
    }

    /** The layers that have experts. */
    public int[] moeLayers() {
        return IntStream.range(0, layers)
                .filter(layer -> !denseLayers.contains(layer))
                .toArray();
    }
}
