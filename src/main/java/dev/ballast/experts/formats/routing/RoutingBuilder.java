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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Gathers the tokens of one request or many, and checks that they are expert ids. */
final class RoutingBuilder {
    static final int MOST_IDS = 64 << 20;

    /** What an engine may leave where it recorded nothing, if not 0. It also marks a pick that goes nowhere. */
    private static final int UNSET = -1;

    private final int experts;
    private final int zeroExperts;
    private final @Nullable ModelLayers model;
    private final Set<String> notes = new LinkedHashSet<>();
    private short[] ids = new short[0];
    private int size;
    private int layers;
    private int picks;
    private long unrecorded;
    private boolean savedLayersFirst;
    private boolean zeroStandsForNowhere;

    RoutingBuilder(RoutingFiles.Context context) {
        experts = context.experts();
        zeroExperts = context.zeroExperts();
        model = context.model();
        if (experts < 1 || experts > Shape.MAX_EXPERTS) {
            throw Refusal.invalid("experts is %d, but must be from 1 to %d", experts, Shape.MAX_EXPERTS);
        }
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

    void note(String text) {
        notes.add(text);
    }

    /** An array that a person saved, whose first two axes may be either way round. */
    void addSaved(Tensor array) {
        requireIds(array);
        long[] shape = array.shape();
        boolean layersFirst =
                size > 0 ? shape[1] != layers && shape[0] == layers : AxisOrder.hasLayersFirst(array, model);
        if (size == 0 && (layersFirst || (model == null && shape[1] > shape[0]))) {
            notes.add("The array was read as %s of %s each."
                    .formatted(
                            Words.count(shape[layersFirst ? 1 : 0], "token"),
                            Words.count(shape[layersFirst ? 0 : 1], "layer")));
        }
        // Once the first array has its layers first, so has a square one.
        layersFirst |= savedLayersFirst && shape[0] == layers;
        savedLayersFirst = layersFirst;
        add(layersFirst ? array.withFirstAxesSwapped() : array, null);
    }

    /** Adds [token][layer][pick]. With a {@code placement} the numbers are slots, and it gives their experts. */
    void add(Tensor array, int @Nullable [][] placement) {
        requireIds(array);
        long[] shape = array.shape();
        Allowance.checkLayers(shape[1], "the array");
        int used = usedPicks(array);
        if (used == 0) {
            unrecorded += shape[0];
            return;
        }
        if (size > 0 && (shape[1] != layers || used != picks)) {
            throw Refusal.invalid(
                    "a request has %d layers of %d picks, but those before it have %d of %d; keep those of one model",
                    shape[1], used, layers, picks);
        }
        layers = (int) shape[1];
        picks = used;
        checkIds(size + (double) shape[0] * layers * picks);
        int needed = size + (int) shape[0] * layers * picks;
        if (needed > ids.length) {
            ids = Arrays.copyOf(ids, Math.max(needed, Math.min(MOST_IDS, size + size / 2)));
        }
        for (int token = 0; token < shape[0]; token++) {
            for (int layer = 0; layer < layers; layer++) {
                addRow(array, token, layer, placement == null ? null : placement[layer]);
            }
        }
    }

    private static void requireIds(Tensor array) {
        long[] shape = array.shape();
        if (shape.length != 3 || shape[0] < 0 || shape[1] < 0 || shape[2] < 1 || shape[2] > ExpertIds.MOST_PICKS) {
            throw Refusal.invalid(
                    "the array has the shape %s; routing is [token][layer][pick], with up to %d picks%s",
                    Counts.brief(Arrays.toString(shape)),
                    ExpertIds.MOST_PICKS,
                    shape.length == 2 ? ", so stack the layers' arrays into one" : "");
        }
        checkIds((double) Math.max(1, shape[0]) * Math.max(1, shape[1]) * shape[2]);
        if (shape[0] > 0 && shape[1] > 0) {
            array.requireData("the array");
        }
    }

    /** A buffer may have room for more picks than the model makes, and then its last columns are never written. */
    private static int usedPicks(Tensor array) {
        long[] shape = array.shape();
        int used = 0;
        for (int token = 0; token < shape[0] && used < shape[2]; token++) {
            for (int layer = 0; layer < shape[1]; layer++) {
                for (int pick = used; pick < shape[2]; pick++) {
                    used = array.at(token, layer, pick) == UNSET ? used : pick + 1;
                }
            }
        }
        return used;
    }

    private void addRow(Tensor array, int token, int layer, int @Nullable [] expertOfSlot) {
        int nowhere = 0;
        for (int pick = 0; pick < picks; pick++) {
            long id = array.at(token, layer, pick);
            if (expertOfSlot != null && id >= 0) {
                // Zero experts have no slots, so their numbers come after the slots.
                id = id < expertOfSlot.length ? expertOfSlot[(int) id] : id - expertOfSlot.length + experts;
            }
            if (id < UNSET || id >= experts + zeroExperts) {
                throw Refusal.invalid(
                        "token %d, layer %d has %s, but expert ids go from 0 to %d;"
                                + " check the number of experts, and that the file holds ids and not counts",
                        token, layer, expertOfSlot == null ? array.textAt(token, layer, pick) : id, experts - 1);
            }
            ids[size + pick] = (short) (id < experts ? id : UNSET);
            nowhere += zeroExperts > 0 && (id == 0 || id >= experts) ? 1 : 0;
        }
        if (!ExpertIds.isBlank(ids, size, picks) && !ExpertIds.isChoice(ids, size, picks)) {
            requireChoiceBeside(nowhere, token, layer);
        }
        size += picks;
    }

    /** vLLM records a zero expert as expert 0, which is why that id may repeat in such a model. */
    private void requireChoiceBeside(int nowhere, int token, int layer) {
        int[] row = IntStream.range(size, size + picks).map(at -> ids[at]).toArray();
        if (nowhere == 0 || Arrays.stream(row).filter(id -> id > 0).distinct().count() + nowhere != picks) {
            throw Refusal.invalid(
                    "token %d, layer %d has %s, but a token picks %d different experts",
                    token, layer, Arrays.toString(row), picks);
        }
        zeroStandsForNowhere |= Arrays.stream(row).filter(id -> id == 0).count() > 1;
    }

    RoutingSample sample(int batch) {
        if (size == 0 && unrecorded == 0) {
            throw Refusal.invalid("there is no " + RoutingFiles.FIELD + " with tokens in it; start the engine with"
                    + " --enable-return-routed-experts, and in SGLang's requests set return_routed_experts");
        }
        int tokens = size == 0 ? 0 : size / (layers * picks);
        List<Integer> moe = IntStream.range(0, layers)
                .filter(layer ->
                        !IntStream.range(0, tokens).allMatch(token -> ExpertIds.isBlank(ids, at(token, layer), picks)))
                .boxed()
                .toList();
        if (moe.isEmpty()) {
            throw Refusal.invalid("every row of the routing is blank; the engine recorded no choices for this model");
        }
        int[] rows = moe.stream().mapToInt(Integer::intValue).toArray();
        int kept = keepRecorded(tokens, rows);
        if (batch < 1 || batch > kept) {
            throw Refusal.invalid(
                    "batch is %d, but the routing has %s; a step has from 1 to all of them",
                    batch, Words.count(kept, "token"));
        }
        int length = kept * rows.length * picks;
        short[] choices = length == ids.length ? ids : Arrays.copyOf(ids, length);
        List<String> all = new ArrayList<>(notes);
        if (zeroStandsForNowhere) {
            IntStream.range(0, length).filter(at -> choices[at] == 0).forEach(at -> choices[at] = UNSET);
            all.add(
                    "The engine recorded zero experts as expert 0, so the plan leaves out that expert's own tokens too.");
        }
        if (unrecorded + tokens > kept) {
            all.add("The engine recorded no choices for %s, which the plan leaves out."
                    .formatted(Words.count(unrecorded + tokens - kept, "token")));
        }
        return new RoutingSample(
                new Routing(rows.length, picks, choices, batch), experts, ModelLayers.withMoe(layers, moe), all);
    }

    /** Packs these layers of the tokens that have a choice in all of them to the front, and counts those tokens. */
    private int keepRecorded(int tokens, int[] moe) {
        int kept = 0;
        for (int token = 0; token < tokens; token++) {
            boolean recorded = true;
            for (int row = 0; row < moe.length; row++) {
                int from = at(token, moe[row]);
                recorded &= picks == 1 ? ids[from] != UNSET : !ExpertIds.isBlank(ids, from, picks);
                System.arraycopy(ids, from, ids, (kept * moe.length + row) * picks, picks);
            }
            kept += recorded ? 1 : 0;
        }
        return kept;
    }

    private int at(int token, int layer) {
        return (token * layers + layer) * picks;
    }
}
