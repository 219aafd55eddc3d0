package dev.ballast.experts.loads;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Matrices;
import dev.ballast.job.Events;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.stereotype.Service;

/** Stores the ranks' incarnations, sequences and counters. Every report touches them, so they go through JDBC in bulk. */
@Service
public class Senders {
    private final JdbcTemplate jdbc;
    private final Events events;
    private final ApplicationEventPublisher publisher;

    Senders(JdbcTemplate jdbc, Events events, ApplicationEventPublisher publisher) {
        this.jdbc = jdbc;
        this.events = events;
        this.publisher = publisher;
    }

    /** Notes which process speaks for a rank. Call it under the job's lock. */
    public void identify(ExpertJob job, int rank, @Nullable String incarnation) {
        if (incarnation != null) {
            Sender sender =
                    requireNonNull(load(job, new TreeSet<>(Set.of(rank))).get(rank));
            if (!incarnation.equals(sender.incarnation())) {
                identify(job, sender, incarnation);
                save(job, List.of(sender));
            }
        }
    }

    void identify(ExpertJob job, Sender sender, String incarnation) {
        boolean restarted = sender.isReplacedBy(incarnation);
        sender.become(incarnation);
        if (restarted) {
            jdbc.update("delete from expert_counter where job = ? and rank_index = ?", job.name(), sender.rank());
            if (sender.rank() != LoadReport.ALL) {
                events.record(
                        job.scope(),
                        "RANK_RESTARTED",
                        "Rank %d came back as '%s'".formatted(sender.rank(), incarnation));
                publisher.publishEvent(new RankRestarted(job, sender.rank()));
            }
        }
    }

    Map<Integer, Sender> load(ExpertJob job, SortedSet<Integer> ranks) {
        Map<Integer, Sender> senders = new HashMap<>();
        RowCallbackHandler collect = row -> {
            int rank = row.getInt(1);
            if (ranks.contains(rank)) {
                senders.put(
                        rank,
                        new Sender(
                                rank, true, row.getString(2), row.getString(3), SeenSequences.unpack(row.getBytes(4))));
            }
        };
        jdbc.query(
                "select rank_index, incarnation, superseded, sequences from expert_rank where job = ? and rank_index between ? and ?",
                collect,
                job.name(),
                ranks.first(),
                ranks.last());
        ranks.forEach(rank -> senders.computeIfAbsent(rank, Sender::new));
        return senders;
    }

    void save(ExpertJob job, Collection<Sender> senders) {
        write(
                "update expert_rank set incarnation = ?, superseded = ?, sequences = ? where job = ? and rank_index = ?",
                job,
                senders.stream().filter(Sender::stored).toList());
        write(
                "insert into expert_rank (incarnation, superseded, sequences, job, rank_index) values (?, ?, ?, ?, ?)",
                job,
                senders.stream().filter(sender -> !sender.stored()).toList());
    }

    private void write(String sql, ExpertJob job, List<Sender> senders) {
        if (!senders.isEmpty()) {
            jdbc.batchUpdate(sql, senders, senders.size(), (statement, sender) -> {
                statement.setString(1, sender.incarnation());
                statement.setString(2, sender.superseded());
                statement.setBytes(3, sender.sequences().pack());
                statement.setString(4, job.name());
                statement.setInt(5, sender.rank());
            });
        }
    }

    long @Nullable [][] lastReading(ExpertJob job, LoadReport report) {
        List<byte[]> readings = jdbc.query(
                "select reading from expert_counter where job = ? and rank_index = ? and layer = ?",
                (row, number) -> row.getBytes(1),
                job.name(),
                report.sender(),
                report.stream());
        return readings.isEmpty() ? null : Matrices.unpack(readings.get(0));
    }

    void keepReading(ExpertJob job, LoadReport report) {
        Object[] values = {Matrices.pack(report.counts()), job.name(), report.sender(), report.stream()};
        if (jdbc.update("update expert_counter set reading = ? where job = ? and rank_index = ? and layer = ?", values)
                == 0) {
            jdbc.update("insert into expert_counter (reading, job, rank_index, layer) values (?, ?, ?, ?)", values);
        }
    }
}
