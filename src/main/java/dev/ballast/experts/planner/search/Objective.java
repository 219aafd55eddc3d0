package dev.ballast.experts.planner.search;

import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.Table;
import org.jspecify.annotations.Nullable;

/**
 * What the search lowers in one layer, and all that it knows of the score. An objective follows one row and table at a
 * time. The search calls {@link #weigh} for each change that it considers, some ten thousand times a layer, and then
 * either {@link #commit} or {@link #undo}. The value must always be what {@link #start} would find from scratch.
 */
public interface Objective {
    /** Measures a row from scratch, and follows it from now on. The table is null unless the dispatch has one. */
    void start(Row row, @Nullable Table table);

    double value();

    /** What the change adds to the value. The row itself must not have changed yet. */
    double weigh(Change change);

    void commit();

    void undo();

    /** A guess at what swapping two slots would add, many times cheaper than {@link #weigh}. It only guides the search. */
    double guess(int slot, int other);

    /** How much the value depends on this rank. Changes that relieve such ranks are tried more often. */
    double pressure(int rank);

    /** What a change typically adds near a good row. A search that is colder than this only descends. */
    double typicalChange();

    /** The size of the losses that lie between one good row and a better one. A fresh search starts this hot. */
    double barrier();
}
