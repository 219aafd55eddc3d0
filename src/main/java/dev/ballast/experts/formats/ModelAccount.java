package dev.ballast.experts.formats;

import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.LayerRows;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The model that loads and a starting placement belong to. What the user states outranks what the placement shows, which
 * outranks a guess from the loads. Each guess is a note.
 */
public final class ModelAccount {
    /**
     * What the user or the model's configuration said.
     *
     * @param layers the model's layers, with the dense ones; the draft layers may come after them
     */
    public record Stated(
            @Nullable Integer layers,
            @Nullable Set<Integer> denseLayers,
            @Nullable Set<Integer> draftLayers,
            @Nullable Integer experts) {}

    private final List<String> notes = new ArrayList<>();
    private final LoadTrace loads;
    private final LayerRows rows;
    private final @Nullable PlacementFile from;
    private final ModelLayers layers;
    private final List<Integer> layersOfRows;
    private boolean denseLayersUnknown;

    public ModelAccount(LoadTrace trace, @Nullable PlacementFile start, Stated stated) {
        notes.addAll(trace.notes());
        loads = trace.withExperts(experts(trace, start, stated));
        rows = loads.layerRows();
        from = start == null ? null : start.withoutShared(loads.experts());
        ModelLayers own = ownLayers(stated);
        layers = from == null ? own : withLayersOnlyIn(from, own);
        layersOfRows = loads.layersOfRows(layers, notes::add);
        if (layersOfRows.contains(-1)) {
            throw Refusal.invalid("the loads have more rows than the model's %d layers", layers.count());
        }
        if (from != null) {
            from.layersOfRows(layers, loads.experts(), notes::add);
        }
    }

    public ModelLayers layers() {
        return layers;
    }

    /** The loads, with a column for each of the model's experts. */
    public LoadTrace loads() {
        return loads;
    }

    /** The model layer of each row of the loads. */
    public List<Integer> layersOfRows() {
        return layersOfRows;
    }

    /** The starting placement, without the slots of shared experts. */
    public @Nullable PlacementFile from() {
        return from;
    }

    public List<String> notes() {
        return List.copyOf(notes);
    }

    /** Whether the rows were taken for all of the model's layers, while dense ones may have been left out. */
    public boolean denseLayersUnknown() {
        return denseLayersUnknown;
    }

    private int experts(LoadTrace trace, @Nullable PlacementFile start, Stated stated) {
        if (stated.experts() != null) {
            return stated.experts();
        }
        if (!trace.isSparse()) {
            return trace.experts();
        }
        if (start != null) {
            return Math.max(trace.experts(), start.experts());
        }
        notes.add(
                "The list's highest expert is %d, so a layer was taken to have %s; give the model or its experts if it has more."
                        .formatted(trace.experts() - 1, Words.count(trace.experts(), "expert")));
        return trace.experts();
    }

    private ModelLayers ownLayers(Stated stated) {
        Set<Integer> dense = stated.denseLayers();
        Set<Integer> draft = stated.draftLayers();
        if (stated.layers() != null) {
            return withDraft(new ModelLayers(stated.layers(), dense == null ? Set.of() : dense), draft);
        }
        if (dense != null) {
            return withDraft(loads.layers(dense), draft);
        }
        ModelLayers guess = loads.layers();
        ModelLayers placed = from == null ? null : from.layers().orElse(null);
        // A placement that merely counts its rows says nothing about the dense layers.
        if (from != null
                && placed != null
                && (!placed.dense().isEmpty() || placed.count() != guess.moe().size())) {
            return withDraft(numberedBy(from, placed), draft);
        }
        ModelLayers model = withDraft(guess, draft);
        if (from != null && placed == null && !model.dense().isEmpty()) {
            model = withPlacedLayers(from, model);
        }
        if (!model.dense().isEmpty()) {
            notes.add(
                    "With no tokens in the loads, %s %s taken to be dense; give the model or its dense layers to be sure."
                            .formatted(
                                    Words.naming("layer", model.dense()),
                                    model.dense().size() == 1 ? "was" : "were"));
        }
        denseLayersUnknown = guess.dense().isEmpty() && rows.convention() != Convention.EVERY_LAYER;
        return model;
    }

    private static ModelLayers withDraft(ModelLayers model, @Nullable Set<Integer> draft) {
        return draft == null ? model : model.withDraft(draft);
    }

    /** The layers of a placement that numbers them. It or the loads may have draft layers that the other lacks. */
    private ModelLayers numberedBy(PlacementFile file, ModelLayers placed) {
        boolean byNumber = loads.busyLayers().stream().noneMatch(placed.dense()::contains);
        boolean hasDenseRows =
                rows.numbers().isEmpty() && placed.dense().stream().anyMatch(layer -> layer < rows.count());
        boolean everyLayer = byNumber && (rows.convention() == Convention.EVERY_LAYER || hasDenseRows);
        int surplus = byNumber ? placed.count() - rows.end() : placed.moe().size() - rows.count();
        if (placed.draft() > 0 || placed.dense().contains(placed.count() - 1)) {
            return placed;
        }
        if (byNumber && surplus < 0 && loads.busyLayers().stream().allMatch(layer -> layer < placed.count())) {
            return ModelLayers.withMoe(rows.end(), placed.moe());
        }
        if (surplus == -1 && rows.convention() != Convention.EVERY_LAYER) {
            return withGuessedDraft(placed, placed.count(), 1, "the loads have");
        }
        boolean lastAreExperts = placed.dense().stream().allMatch(layer -> layer < placed.count() - surplus);
        boolean mayBeDraft = surplus == 1 && !file.statesDraftLayers() && !loads.isSparse();
        if (surplus > 0 && lastAreExperts && (everyLayer || mayBeDraft)) {
            return withGuessedDraft(placed, placed.count() - surplus, surplus, "the starting placement has");
        }
        return placed;
    }

    /** A layer that counted nothing has experts all the same if the starting placement has laid them out. */
    private ModelLayers withPlacedLayers(PlacementFile file, ModelLayers guess) {
        LayerRows placed = file.layerRows();
        Set<Integer> dense = new HashSet<>(guess.dense());
        int main = guess.count() - guess.draft();
        if (placed.convention() != Convention.WITH_EXPERTS) {
            if (placed.count() == main && (guess.draft() == 0 || placed.convention() == Convention.EVERY_LAYER)) {
                dense.removeIf(layer -> !file.isStartUp(layer, loads.experts()));
            }
        } else if (placed.count() >= main && placed.count() > guess.moe().size()) {
            if (dense.size() == 1 && placed.count() == main) {
                throw Refusal.invalid(
                        "the starting placement has one layer more than the loads have tokens for, which may be layer %d"
                                + " or a draft layer; give the model, or its dense or draft layers",
                        dense.iterator().next());
            }
            dense.clear();
        }
        List<Integer> kept =
                guess.dense().stream().filter(layer -> !dense.contains(layer)).toList();
        if (!kept.isEmpty()) {
            notes.add("The starting placement lays out %s, which %s therefore taken to have experts."
                    .formatted(Words.naming("layer", kept), kept.size() == 1 ? "was" : "were"));
        }
        return new ModelLayers(guess.count(), dense, guess.draft());
    }

    /** Carries through the last layers of a placement, which an engine needs even if the loads lack them. */
    private ModelLayers withLayersOnlyIn(PlacementFile file, ModelLayers model) {
        LayerRows placed = file.layerRows();
        if (!placed.numbers().isEmpty()) {
            boolean hasMore = placed.end() > model.count() && placed.numbers().containsAll(model.moe());
            return hasMore ? withSurplus(model, placed.end() - model.count()) : model;
        }
        if (placed.convention() == Convention.WITH_EXPERTS) {
            return placed.count() == model.moe().size() + 1 ? withSurplus(model, 1) : model;
        }
        if (rows.numbers().isEmpty() || model.draft() > 0 || (model.dense().isEmpty() && denseLayersUnknown)) {
            return model;
        }
        if (placed.count() > model.count() && (placed.convention() == Convention.EVERY_LAYER || loads.isSparse())) {
            return new ModelLayers(placed.count(), model.dense());
        }
        boolean lacksDraft = placed.convention() == Convention.EVERY_LAYER
                && placed.count() == model.count() - 1
                && model.dense().stream().allMatch(layer -> file.isStartUp(layer, loads.experts()));
        return lacksDraft ? withGuessedDraft(model, placed.count(), 1, "the loads have") : model;
    }

    private ModelLayers withSurplus(ModelLayers model, int surplus) {
        return loads.isSparse() && model.draft() == 0
                ? new ModelLayers(model.count() + surplus, model.dense())
                : withGuessedDraft(
                        model, model.count() - model.draft(), model.draft() + surplus, "the starting placement has");
    }

    private ModelLayers withGuessedDraft(ModelLayers model, int first, int draft, String source) {
        ModelLayers drafted = new ModelLayers(first + draft, model.dense(), draft);
        notes.add("Only %s %s, which %s."
                .formatted(
                        source,
                        Words.naming("layer", drafted.drafts()),
                        draft == 1 ? "was taken for a draft (MTP) layer" : "were taken for draft (MTP) layers"));
        return drafted;
    }
}
