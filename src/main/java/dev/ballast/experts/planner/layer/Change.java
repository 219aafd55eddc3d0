package dev.ballast.experts.planner.layer;

/**
 * A change that a search is weighing, with the copies that its experts would have. A dispatch can change the share of
 * every copy when one of them moves. One object is filled again and again.
 */
public final class Change {
    /** The expert that leaves the slot, and the one that takes it. A change of the table has only the first. */
    public final Copies leaving;

    public final Copies arriving;
    /** {@link Row#NONE} if only the table changes. */
    int slot;
    /** Where the leaving expert goes, or {@link Row#NONE} if it just loses a copy. */
    int other;

    private final Row row;

    public Change(Row row) {
        this.row = row;
        leaving = new Copies(row);
        arriving = new Copies(row);
    }

    public void swap(int one, int another) {
        fill(one, row.expertAt[another], another);
    }

    /** Gives a spare copy's slot to another expert. */
    public void reassign(int spare, int expert) {
        fill(spare, expert, Row.NONE);
    }

    /** Leaves the row as it is. A {@link Table} then sends this expert's tokens otherwise. */
    public void keep(int expert) {
        slot = Row.NONE;
        leaving.read(expert);
        arriving.count = 0;
    }

    public int movesAdded() {
        if (slot == Row.NONE || !row.countsMoves()) {
            return 0;
        }
        return row.movesAdded(slot, arriving.expert) + (other == Row.NONE ? 0 : row.movesAdded(other, leaving.expert));
    }

    public void apply() {
        if (slot != Row.NONE && other == Row.NONE) {
            row.reassign(slot, arriving.expert);
        } else if (slot != Row.NONE) {
            row.swap(slot, other);
        }
    }

    private void fill(int one, int expert, int another) {
        slot = one;
        other = another;
        leaving.read(row.expertAt[one], one, another);
        arriving.read(expert, another, one);
    }
}
