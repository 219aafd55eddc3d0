package dev.ballast.experts.rules;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/** A job's rows of one type, as one transaction sees them. They are read when first needed, and changes are noted. */
public final class Table<V> {
    private final Class<V> type;
    private final long parent;
    private final Storage storage;

    /** An empty value is a row that is known not to exist. */
    private final NavigableMap<Long, Optional<V>> known = new TreeMap<>();

    private final List<Range> rangesRead = new ArrayList<>();
    private final SortedMap<Long, Optional<V>> changes = new TreeMap<>();

    private record Range(long first, long last) {}

    Table(Class<V> type, long parent, Storage storage) {
        this.type = type;
        this.parent = parent;
        this.storage = storage;
    }

    public Optional<V> find(long key) {
        if (!known.containsKey(key)) {
            prefetch(key, key);
        }
        return known.computeIfAbsent(key, absent -> Optional.empty());
    }

    /** In the order of their keys, both ends included. */
    public List<V> between(long first, long last) {
        prefetch(first, last);
        return known.subMap(first, true, last, true).values().stream()
                .flatMap(Optional::stream)
                .toList();
    }

    public List<V> all() {
        return between(Integer.MIN_VALUE, Long.MAX_VALUE);
    }

    /** Reads a range in one query, for a caller that is about to look for many of its rows. */
    public void prefetch(long first, long last) {
        if (rangesRead.stream().noneMatch(range -> range.first() <= first && last <= range.last())) {
            storage.rows(type, parent, first, last).forEach((key, row) -> known.putIfAbsent(key, Optional.of(row)));
            rangesRead.add(new Range(first, last));
        }
    }

    public void put(long key, V row) {
        change(key, Optional.of(row));
    }

    public void remove(long key) {
        change(key, Optional.empty());
    }

    public Class<V> type() {
        return type;
    }

    public long parent() {
        return parent;
    }

    /** By key: the row to store, or empty for one to delete. */
    public SortedMap<Long, Optional<V>> changes() {
        return changes;
    }

    private void change(long key, Optional<V> row) {
        known.put(key, row);
        changes.put(key, row);
    }
}
