package dev.ballast.experts.planner.layer;

/** Ids by ascending key, without the boxing of {@code PriorityQueue}, which would cost more than the rest of a plan. */
public final class MinHeap {
    private final double[] keys;
    private final int[] ids;
    private int size;

    public MinHeap(int capacity) {
        keys = new double[capacity + 1];
        ids = new int[capacity + 1];
    }

    public boolean isEmpty() {
        return size == 0;
    }

    public int top() {
        return ids[0];
    }

    public void add(int id, double key) {
        int at = size++;
        while (at > 0 && key < keys[(at - 1) >> 1]) {
            int parent = (at - 1) >> 1;
            keys[at] = keys[parent];
            ids[at] = ids[parent];
            at = parent;
        }
        keys[at] = key;
        ids[at] = id;
    }

    public int removeTop() {
        int top = ids[0];
        size--;
        sink(ids[size], keys[size]);
        return top;
    }

    public void rekeyTop(double key) {
        sink(ids[0], key);
    }

    private void sink(int id, double key) {
        keys[size] = Double.POSITIVE_INFINITY;
        int at = 0;
        for (int child = 1; child < size; child = 2 * at + 1) {
            // The sign bit picks the smaller child: a branch here is mispredicted half the time.
            child += (int) (Double.doubleToRawLongBits(keys[child + 1] - keys[child]) >>> 63);
            if (keys[child] >= key) {
                break;
            }
            keys[at] = keys[child];
            ids[at] = ids[child];
            at = child;
        }
        keys[at] = key;
        ids[at] = id;
    }
}
