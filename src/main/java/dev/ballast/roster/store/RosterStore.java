package dev.ballast.roster.store;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ballast.platform.Names;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.transactions.SharedReads;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.roster.rules.Phase;
import dev.ballast.roster.rules.RosterChange;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Attendance;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.rules.members.Shortfall;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.stereotype.Component;
import tools.jackson.databind.ObjectReader;

/** Keeps rosters in the database. Every read checks its cached copy against the stored head, so none is ever stale. */
@Component
public class RosterStore {
    public static final String FEATURE = "roster";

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
     * @param formedAt of the latest generation; null as the first release stored it
     */
    public record Head(
            UUID id,
            long revision,
            @JsonProperty("progress") Phase phase,
            @Nullable Instant formedAt,
            long generation,
            Map<MemberState, Integer> members,
            int missing) {
        int size() {
            return members.values().stream().mapToInt(Integer::intValue).sum();
        }
    }

    private final JdbcTemplate jdbc;
    private final Transactions transactions;
    private final ObjectReader memberReader;
    private final Cache<String, Snapshot> cache =
            Caffeine.newBuilder().maximumSize(CACHED_ROSTERS).build();
    private final SharedReads<String, Optional<Snapshot>> reads = new SharedReads<>(this::refresh);

    public RosterStore(JdbcTemplate jdbc, Transactions transactions, StoredProtocol protocol) {
        this.memberReader = Documents.reader(Member.class, Protocol.class, protocol.type());
        this.jdbc = jdbc;
        this.transactions = transactions;
    }

    public static Scope scope(String job) {
        return new Scope(job, FEATURE);
    }

    public Snapshot get(String job) {
        return find(job).orElseThrow(() -> scope(job).undeclared());
    }

    /** Not after a {@link #save} in the same transaction, which may yet roll back. */
    public Optional<Snapshot> find(String job) {
        return reads.read(Names.check("job", job));
    }

    private Optional<Snapshot> refresh(String job) {
        List<String> stored = jdbc.query(
                "select document from roster_record where job = ? and kind = 'HEAD' and name = ''",
                (row, number) -> row.getString(1),
                job);
        Snapshot cached = cache.getIfPresent(job);
        if (stored.isEmpty()) {
            cache.invalidate(job);
            return Optional.empty();
        }
        if (cached != null && cached.hasHead(stored.get(0))) {
            return Optional.of(cached);
        }
        Optional<Snapshot> loaded = load(job, cached).or(() -> load(job, null));
        loaded.ifPresent(snapshot -> remember(job, snapshot));
        return loaded;
    }

    public Optional<Head> head(String job) {
        return jdbc
                .query(
                        "select document from roster_record where job = ? and kind = 'HEAD' and name = ''",
                        (row, number) -> Documents.read(row.getString(1), Head.class),
                        job)
                .stream()
                .findAny();
    }

    /** Reads what is newer than {@code base}, in one statement and so from one commit. Empty if that does not add up. */
    private Optional<Snapshot> load(String job, @Nullable Snapshot base) {
        Map<Kind, String> parts = new EnumMap<>(Kind.class);
        Map<String, Member> members =
                base == null ? new HashMap<>() : new HashMap<>(base.data().members());
        RowCallbackHandler collect = row -> {
            Kind kind = Kind.valueOf(row.getString(1));
            if (kind == Kind.MEMBER) {
                Member member = memberReader.readValue(row.getString(2));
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
        RosterSettings settings = parse(
                parts.get(Kind.SPEC),
                RosterSettings.class,
                base == null ? null : base.data().settings());
        Generation generation = parse(
                parts.get(Kind.GENERATION),
                Generation.class,
                base == null ? Generation.NONE : base.data().generation());
        RosterData data = new RosterData(requireNonNull(settings), head.phase(), requireNonNull(generation), members);
        return Optional.of(new Snapshot(head, requireNonNull(parts.get(Kind.HEAD)), data, new Attendance(data)));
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
                after.phase(),
                after.generation().formedAt(),
                after.generation().number(),
                counts,
                attendance.missing().stream().mapToInt(Shortfall::count).sum());
        Rows rows = new Rows(job, head.revision());
        String headDocument = rows.put(before == null, Kind.HEAD, "", head);
        if (before == null || !change.before().settings().equals(after.settings())) {
            rows.put(before == null, Kind.SPEC, "", after.settings());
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
        Snapshot saved = new Snapshot(head, headDocument, after, attendance);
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

    private void remember(String job, Snapshot snapshot) {
        cache.asMap()
                .merge(
                        job,
                        snapshot,
                        (old, fresh) -> old.head().id().equals(fresh.head().id())
                                        && old.head().revision() >= fresh.head().revision()
                                ? old
                                : fresh);
    }
}
