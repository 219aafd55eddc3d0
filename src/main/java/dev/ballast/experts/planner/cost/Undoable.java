package dev.ballast.experts.planner.cost;

import java.util.Arrays;

/** Numbers whose changes can be taken back. Each write, and its undoing, takes constant time. */
final class Undoable {
    private double[] values = new double[0];
    private int[] changed = new int[256];
    private double[] former = new double[256];
    private int changes;

    /** Adds so many zeros, and returns the index of the first. */
    int allocate(int count) {
        values = Arrays.copyOf(values, values.length + count);
        return values.length - count;
    }

    double get(int index) {
        return values[index];
    }

    void add(int index, double amount) {
        set(index, values[index] + amount);
    }

    void set(int index, double value) {
        if (changes == changed.length) {
            changed = Arrays.copyOf(changed, 2 * changes);
            former = Arrays.copyOf(former, 2 * changes);
        }
        changed[changes] = index;
        former[changes++] = values[index];
        values[index] = value;
    }

    void commit() {
        changes = 0;
    }

    void undo() {
        while (changes > 0) {
            values[changed[--changes]] = former[changes];
        }
    }

    void clear() {
        Arrays.fill(values, 0);
        commit();
    }
}
