package dev.ballast.experts.planner.layer;

/**
 * A swap or a reassignment that a search is weighing, with the copies that its two experts would have. A dispatch can
 * change the share of every copy when one of them moves. One object is filled again and again.
 */
public final class Change {
    /** The expert that leaves the slot, and the one that takes it. */
    public final Copies leaving;

    public final Copies arriving;
    public int slot;
    /** Where the leaving expert goes, or {@link Row#NONE} if it just loses a copy. */
    public int other;

    private final Row state;

    public Change(Row state) {
        this.state = state;
        leaving = new Copies(state);
        arriving = new Copies(state);
    }

    public Change swap(int one, int another) {
        return fill(one, state.expertAt[another], another);
    }

    public Change reassign(int spare, int expert) {
        return fill(spare, expert, Row.NONE);
    }

    public void apply() {
        if (other == Row.NONE) {
            state.reassign(slot, arriving.expert);
        } else {
            state.swap(slot, other);
        }
    }

    private Change fill(int one, int expert, int another) {
        slot = one;
        other = another;
        leaving.read(state.expertAt[one], one, another);
        arriving.read(expert, another, one);
        return this;
    }
}
