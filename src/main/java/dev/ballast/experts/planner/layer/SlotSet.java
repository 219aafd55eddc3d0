package dev.ballast.experts.planner.layer;

/** Some of a layer's slots, in no order. A search can walk them or draw one without a look at the others. */
public final class SlotSet {
    private final int first;
    private final int[] slots;
    /** For each slot from the first, one more than its index, or 0 if it is not in the set. */
    private final int[] placeOf;

    private int size;

    /** An empty set, for slots from {@code first} to before {@code end}. */
    public SlotSet(int first, int end) {
        this.first = first;
        slots = new int[end - first];
        placeOf = new int[end - first];
    }

    public int size() {
        return size;
    }

    public int get(int index) {
        return slots[index];
    }

    public void set(int slot, boolean member) {
        int place = placeOf[slot - first];
        if (member && place == 0) {
            slots[size++] = slot;
            placeOf[slot - first] = size;
        } else if (!member && place != 0) {
            int last = slots[--size];
            slots[place - 1] = last;
            placeOf[last - first] = place;
            placeOf[slot - first] = 0;
        }
    }
}
