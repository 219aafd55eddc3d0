package dev.ballast.roster;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Names;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.store.SharedReads;
import dev.ballast.platform.store.Transactions;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.stereotype.Component;

/** Keeps rosters in the database. Every read checks its cached copy against the stored head, so none is ever stale. */
@Component
class RosterStore {
    private static final int CACHED_ROSTERS = 256;

    private enum Kind {
        HEAD,
        SPEC,
        GENERATION,
        MEMBER
    }

    /**
     * Rewritten by every change. It holds the gauges' values too, so that a scrape loads no members.
     *
     * @param id tells this roster from an earlier one of a job of the same name
     */
    record Head(
            UUID id,
            long revision,
            Roster.Progress progress,
            long generation,
            Map<MemberState, Integer> members,
            int missing) {
        int size() {
            return members.values().stream().mapToInt(Integer::intValue).sum();
        }
    }

    private final JdbcTemplate jdbc;
    private final Transactions transactions;
    private final Map<String, Snapshot> cache = new LinkedHashMap<>(16, 0.75f, true);
    private final SharedReads<String, Optional<Snapshot>> reads = new SharedReads<>(this::refresh);

    RosterStore(JdbcTemplate jdbc, Transactions transactions) {
        this.jdbc = jdbc;
        this.transactions = transactions;
    }

    Snapshot get(String job) {
        return find(job).orElseThrow(() -> Rosters.scope(job).undeclared());
    }

    /** Not after a {@link #save} in the same transaction, which may yet roll back. */
    Optional<Snapshot> find(String job) {
        return reads.read(Names.check("job", job));
    }

    private Optional<Snapshot> refresh(String job) {
        List<String> stored = jdbc.query(
                "select document from roster_record where job = ? and kind = 'HEAD' and name = ''",
                (row, number) -> row.getString(1),
                job);
        Snapshot cached = cached(job);
        if (stored.isEmpty()) {
            forget(job);
            return Optional.empty();
        }
        if (cached != null && cached.hasHead(stored.get(0))) {
            return Optional.of(cached);
        }
        Optional<Snapshot> loaded = load(job, cached).or(() -> load(job, null));
        loaded.ifPresent(snapshot -> remember(job, snapshot));
        return loaded;
    }

    Map<String, Head> heads() {
        Map<String, Head> heads = new TreeMap<>();
        RowCallbackHandler collect = row -> heads.put(row.getString(1), Documents.read(row.getString(2), Head.class));
        jdbc.query("select job, document from roster_record where kind = 'HEAD'", collect);
        return heads;
    }

    /** Reads what is newer than {@code base}, in one statement and so from one commit. Empty if that does not add up. */
    private Optional<Snapshot> load(String job, @Nullable Snapshot base) {
        Map<Kind, String> parts = new EnumMap<>(Kind.class);
        Map<String, Member> members =
                base == null ? new HashMap<>() : new HashMap<>(base.data().members());
        RowCallbackHandler collect = row -> {
            Kind kind = Kind.valueOf(row.getString(1));
            if (kind == Kind.MEMBER) {
                Member member = Documents.read(row.getString(2), Member.class);
                members.put(member.name(), member);
            } else {
                parts.put(kind, row.getString(2));
            }
        };
        jdbc.query(
                "select kind, document from roster_record where job = ? and revision > ?",
                collect,
                job,
                base == null ? 0 : base.head().revision());
        Head head = parse(parts.get(Kind.HEAD), Head.class, null);
        if (head == null || (base != null && (!head.id().equals(base.head().id()) || head.size() != members.size()))) {
            return Optional.empty();
        }
        RosterSpec spec = parse(
                parts.get(Kind.SPEC),
                RosterSpec.class,
                base == null ? null : base.data().spec());
        Generation generation = parse(
                parts.get(Kind.GENERATION),
                Generation.class,
                base == null ? Generation.NONE : base.data().generation());
        RosterData data = new RosterData(requireNonNull(spec), head.progress(), requireNonNull(generation), members);
        return Optional.of(new Snapshot(job, head, requireNonNull(parts.get(Kind.HEAD)), data, new Attendance(data)));
    }

    private static <T> @Nullable T parse(@Nullable String document, Class<T> type, @Nullable T unchanged) {
        return document == null ? unchanged : Documents.read(document, type);
    }

    /** Writes the difference, under the scope's lock. */
    Snapshot save(String job, @Nullable Snapshot before, RosterChange change) {
        RosterData after = change.after();
        Map<MemberState, Integer> counts = new EnumMap<>(MemberState.class);
        after.members().values().forEach(member -> counts.merge(member.state(), 1, Integer::sum));
        Attendance attendance = new Attendance(after);
        Head head = new Head(
                before == null ? UUID.randomUUID() : before.head().id(),
                before == null ? 1 : before.head().revision() + 1,
                after.progress(),
                after.generation().number(),
                counts,
                attendance.missing().stream().mapToInt(Shortfall::count).sum());
        Rows rows = new Rows(job, head.revision());
        String headDocument = rows.put(before == null, Kind.HEAD, "", head);
        if (before == null || !change.before().spec().equals(after.spec())) {
            rows.put(before == null, Kind.SPEC, "", after.spec());
        }
        if (change.formed()) {
            rows.put(change.before().generation().number() == 0, Kind.GENERATION, "", after.generation());
        }
        change.members()
                .forEach(member -> rows.put(
                        !change.before().members().containsKey(member.name()), Kind.MEMBER, member.name(), member));
        rows.write();
        change.forgotten()
                .forEach(name -> jdbc.update(
                        "delete from roster_record where job = ? and kind = 'MEMBER' and name = ?", job, name));
        Snapshot saved = new Snapshot(job, head, headDocument, after, attendance);
        transactions.afterCommit(() -> remember(job, saved));
        return saved;
    }

    private final class Rows {
        private final String job;
        private final long revision;
        private final List<Object[]> inserts = new ArrayList<>();
        private final List<Object[]> updates = new ArrayList<>();

        Rows(String job, long revision) {
            this.job = job;
            this.revision = revision;
        }

        /** Returns the text that will be stored. */
        String put(boolean isNew, Kind kind, String name, Object value) {
            String document = Documents.write(value);
            (isNew ? inserts : updates).add(new Object[] {revision, document, job, kind.name(), name});
            return document;
        }

        void write() {
            jdbc.batchUpdate(
                    "insert into roster_record (revision, document, job, kind, name) values (?, ?, ?, ?, ?)", inserts);
            jdbc.batchUpdate(
                    "update roster_record set revision = ?, document = ? where job = ? and kind = ? and name = ?",
                    updates);
        }
    }

    private synchronized @Nullable Snapshot cached(String job) {
        return cache.get(job);
    }

    private synchronized void forget(String job) {
        cache.remove(job);
    }

    private synchronized void remember(String job, Snapshot snapshot) {
        cache.merge(
                job,
                snapshot,
                (old, fresh) -> old.head().id().equals(fresh.head().id())
                                && old.head().revision() >= fresh.head().revision()
                        ? old
                        : fresh);
        if (cache.size() > CACHED_ROSTERS) {
            cache.remove(cache.keySet().iterator().next());
        }
    }
}
