package dev.ballast.experts.planner;

/** Some of a layer's slots, in no order. A search can walk them or draw one without a look at the others. */
final class SlotSet {
    private final int[] slots;
    /** One more than a slot's index, or 0 if it is not in the set. */
    private final int[] placeOf;

    private int size;

    SlotSet(int allSlots) {
        slots = new int[allSlots];
        placeOf = new int[allSlots];
    }

    int size() {
        return size;
    }

    int get(int index) {
        return slots[index];
    }

    void set(int slot, boolean member) {
        if (member && placeOf[slot] == 0) {
            slots[size++] = slot;
            placeOf[slot] = size;
        } else if (!member && placeOf[slot] != 0) {
            int last = slots[--size];
            slots[placeOf[slot] - 1] = last;
            placeOf[last] = placeOf[slot];
            placeOf[slot] = 0;
        }
    }
}
