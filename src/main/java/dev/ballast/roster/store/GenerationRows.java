package dev.ballast.roster.store;

import dev.ballast.platform.store.Documents;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.supervision.GenerationSummary;
import java.util.List;
import java.util.Optional;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** The history of each roster's ended generations. */
@Component
public class GenerationRows {
    public static final int KEPT = 200;

    private final JdbcTemplate jdbc;

    GenerationRows(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    void add(String job, Generation generation, GenerationSummary summary) {
        jdbc.update(
                "insert into roster_generation (job, number, summary, seats) values (?, ?, ?, ?)",
                job,
                generation.number(),
                Documents.write(summary),
                Documents.write(generation));
        jdbc.update("delete from roster_generation where job = ? and number <= ?", job, generation.number() - KEPT);
    }

    /** Newest first. */
    public List<GenerationSummary> before(String job, long number, int limit) {
        return jdbc.query(
                "select summary from roster_generation where job = ? and number < ? order by number desc limit ?",
                (row, index) -> Documents.read(row.getString(1), GenerationSummary.class),
                job,
                number,
                limit);
    }

    public Optional<Generation> find(String job, long number) {
        return jdbc
                .query(
                        "select seats from roster_generation where job = ? and number = ?",
                        (row, index) -> Documents.read(row.getString(1), Generation.class),
                        job,
                        number)
                .stream()
                .findAny();
    }
}
