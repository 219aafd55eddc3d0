package dev.ballast.experts.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Costs;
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
        int pinnedExperts,
        int zeroExperts,
        @Nullable Integer batch,
        @Nullable Integer picks,
        @Nullable Costs costs,
        @Nullable String hardware,
        @Nullable String backend,
        @Nullable Integer hidden,
        @Nullable Integer expertWidth,
        @Nullable Integer routerGroups,
        @Nullable Integer routerGroupPicks) {
    public ExpertSettings {
        // Format version 1 stored none.
        dispatch = requireNonNullElse(dispatch, Dispatch.EVEN);
        draftLayers = requireNonNullElse(draftLayers, new TreeSet<>());
    }

    /** The request with the job's budget and price of moves. */
    public PlanRequest limit(PlanRequest plain) {
        PlanRequest request = maxMoves == null ? plain : plain.withMaxMoves(maxMoves);
        return movePrice == null ? request : request.withMovePrice(movePrice);
    }

    /** How a placement is served, for all that the settings say. */
    public Serving serving() {
        return new Serving(this, Deployment.UNKNOWN);
    }

    public ExpertSettings inShadowMode() {
        return new ExpertSettings(
                layers,
                denseLayers,
                experts,
                ranks,
                slots,
                nodes,
                groups,
                trigger,
                delivery,
                maxMoves,
                expertBytes,
                minTokens,
                minGain,
                coolDown,
                reportDeadline,
                stageDeadline,
                switchDeadline,
                history,
                mindie,
                dispatch,
                movePrice,
                true,
                replicasAtOnce,
                replicaTimeout,
                draftLayers,
                pinnedExperts,
                zeroExperts,
                batch,
                picks,
                costs,
                hardware,
                backend,
                hidden,
                expertWidth,
                routerGroups,
                routerGroupPicks);
    }

    /** For engines that follow no table and are planned for by their tokens alone. */
    public void requireBalanceOnly() {
        if (dispatch == Dispatch.TABLE || costs != null || hardware != null || backend != null) {
            throw Refusal.invalid(
                    "delivery %s takes no dispatch TABLE, costs, hardware or backend; leave them out", delivery);
        }
    }

    /** Where no replica will supply the rest, costs that are given in part would silently plan for balance. */
    public void requireWholeCosts() {
        serving().notes(shape()).forEach(note -> {
            throw Refusal.invalid("%s; mend that, or leave out costs, hardware and backend", note);
        });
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

    /** The model on other ranks. */
    public Shape shapeOn(int rankCount, int slotsPerRank, int nodeCount) {
        return new Shape(
                layers,
                experts,
                rankCount,
                (int) Math.min(Integer.MAX_VALUE, (long) slotsPerRank * rankCount),
                nodeCount,
                groups);
    }

    /** The whole model. Draft layers that come after the job's own are not balanced, but have rows in exports. */
    public ModelLayers modelLayers() {
        return new ModelLayers(layers, denseLayers).withDraft(draftLayers);
    }

    /** The rows of the layers that have experts. */
    public <T> T[] moeRows(T[] rows) {
        int[] moe = moeLayers();
        T[] kept = Arrays.copyOf(rows, moe.length);
        Arrays.setAll(kept, index -> rows[moe[index]]);
        return kept;
    }

    /** A copy of {@code all} with these rows for the layers that have experts. */
    public <T> T[] withMoeRows(T[] all, T[] rows) {
        T[] whole = all.clone();
        int[] moe = moeLayers();
        for (int index = 0; index < moe.length; index++) {
            whole[moe[index]] = rows[index];
        }
        return whole;
    }

    /** The layers that have experts. */
    public int[] moeLayers() {
        return IntStream.range(0, layers)
                .filter(layer -> !denseLayers.contains(layer))
                .toArray();
    }
}
