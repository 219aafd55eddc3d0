package dev.ballast.experts.planner;

/**
 * A swap or a reassignment that a search is weighing, with the copies that its two experts would have. A dispatch can
 * change the share of every copy when one of them moves. One object is filled again and again.
 */
final class Change {
    /** The expert that leaves the slot, and the one that takes it. */
    final Copies leaving;

    final Copies arriving;
    int slot;
    /** Where the leaving expert goes, or {@link Search#NONE} if it just loses a copy. */
    int other;

    private final SearchState state;

    Change(SearchState state) {
        this.state = state;
        leaving = new Copies(state);
        arriving = new Copies(state);
    }

    Change swap(int one, int another) {
        return fill(one, state.expertAt[another], another);
    }

    Change reassign(int spare, int expert) {
        return fill(spare, expert, Search.NONE);
    }

    void apply() {
        if (other == Search.NONE) {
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
