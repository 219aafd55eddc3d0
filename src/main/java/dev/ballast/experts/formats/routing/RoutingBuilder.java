package dev.ballast.experts.formats.routing;

import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.loads.ExpertIds;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Gathers the tokens of one request or many, and checks that they are expert ids. */
public final class RoutingBuilder {
    static final int MOST_IDS = 64 << 20;

    /** What an engine may leave where it recorded nothing, if not 0. */
    private static final int UNSET = -1;

    private final int experts;
    private short[] ids = new short[0];
    private int size;
    private int layers;
    private int picks;

    RoutingBuilder(int experts) {
        if (experts < 1 || experts > Shape.MAX_EXPERTS) {
            throw Refusal.invalid("experts is %d, but must be from 1 to %d", experts, Shape.MAX_EXPERTS);
        }
        this.experts = experts;
    }

    /** The picks of the tokens so far if they have this many ids each, or else 0. */
    int picksIfWidthIs(int width) {
        return layers * picks == width ? picks : 0;
    }

    static void checkIds(double ids) {
        if (ids > MOST_IDS) {
            throw Refusal.tooLarge("the routing is over the limit of %d expert ids; give fewer tokens", MOST_IDS);
        }
    }

    void add(Tensor array) {
        long[] shape = array.shape();
        if (shape.length != 3 || shape[1] < 1 || shape[2] < 1 || shape[2] > ExpertIds.MOST_PICKS) {
            throw Refusal.invalid(
                    "the array has the shape %s; routing is [token][layer][pick], with up to %d picks",
                    Counts.brief(Arrays.toString(shape)), ExpertIds.MOST_PICKS);
        }
        Allowance.checkLayers(shape[1], "the array");
        if (shape[0] == 0) {
            return;
        }
        if (size > 0 && (shape[1] != layers || shape[2] != picks)) {
            throw Refusal.invalid(
                    "a request has %d layers of %d picks, but those before it have %d of %d; keep those of one model",
                    shape[1], shape[2], layers, picks);
        }
        layers = (int) shape[1];
        picks = (int) shape[2];
        checkIds(size + (double) shape[0] * layers * picks);
        array.requireData("the array");
        int needed = size + (int) shape[0] * layers * picks;
        if (needed > ids.length) {
            ids = Arrays.copyOf(ids, Math.max(needed, Math.min(MOST_IDS, size + size / 2)));
        }
        for (int token = 0; token < shape[0]; token++) {
            for (int layer = 0; layer < layers; layer++) {
                addRow(array, token, layer);
            }
        }
    }

    private void addRow(Tensor array, int token, int layer) {
        long[] strides = array.strides();
        long start = array.offset() + token * strides[0] + layer * strides[1];
        for (int pick = 0; pick < picks; pick++) {
            int index = (int) (start + pick * strides[2]);
            long id = array.element().whole(array.data(), index);
            if (id < UNSET || id >= experts) {
                throw Refusal.invalid(
                        "token %d, layer %d has %s, but expert ids go from 0 to %d;"
                                + " check the number of experts, and that the file holds ids and not counts",
                        token, layer, array.element().text(array.data(), index), experts - 1);
            }
            ids[size + pick] = (short) id;
        }
        if (!ExpertIds.isBlank(ids, size, picks) && !ExpertIds.isChoice(ids, size, picks)) {
            throw Refusal.invalid(
                    "token %d, layer %d has %s, but a token picks %d different experts",
                    token, layer, Arrays.toString(Arrays.copyOfRange(ids, size, size + picks)), picks);
        }
        size += picks;
    }

    RoutingSample sample(int batch) {
        if (size == 0) {
            throw Refusal.invalid("there is no " + RoutingFiles.FIELD + " with tokens in it; start the engine with"
                    + " --enable-return-routed-experts, and in SGLang's requests set return_routed_experts");
        }
        int tokens = size / (layers * picks);
        List<Integer> moe = IntStream.range(0, layers)
                .filter(layer ->
                        !IntStream.range(0, tokens).allMatch(token -> ExpertIds.isBlank(ids, at(token, layer), picks)))
                .boxed()
                .toList();
        if (moe.isEmpty()) {
            throw Refusal.invalid("every row of the routing is blank; the engine recorded no choices for this model");
        }
        int[] rows = moe.stream().mapToInt(Integer::intValue).toArray();
        int kept = keepCaptured(tokens, rows);
        if (batch < 1 || batch > kept) {
            throw Refusal.invalid(
                    "batch is %d, but the routing has %s; a step has from 1 to all of them",
                    batch, Words.count(kept, "token"));
        }
        int length = kept * rows.length * picks;
        Routing routing =
                new Routing(rows.length, picks, length == ids.length ? ids : Arrays.copyOf(ids, length), batch);
        return new RoutingSample(routing, experts, ModelLayers.withMoe(layers, moe), tokens - kept);
    }

    /** Packs these layers of the tokens that have a choice in all of them to the front, and counts those tokens. */
    private int keepCaptured(int tokens, int[] moe) {
        int kept = 0;
        for (int token = 0; token < tokens; token++) {
            boolean captured = true;
            for (int row = 0; row < moe.length; row++) {
                int from = at(token, moe[row]);
                captured &= ids[from] != UNSET && (picks == 1 || ids[from] != ids[from + 1]);
                System.arraycopy(ids, from, ids, (kept * moe.length + row) * picks, picks);
            }
            kept += captured ? 1 : 0;
        }
        return kept;
    }

    private int at(int token, int layer) {
        return (token * layers + layer) * picks;
    }
}
