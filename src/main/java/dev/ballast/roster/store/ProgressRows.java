package dev.ballast.roster.store;

import dev.ballast.platform.store.Documents;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.progress.Training;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** Keeps each roster's progress in one row, so that thousands of reports cost one write. */
@Component
public class ProgressRows {
    private final JdbcTemplate jdbc;

    ProgressRows(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    public Progress progress(String job, long generation) {
        return read("document", job, generation, Progress.class).orElse(Progress.NONE);
    }

    public @Nullable Training training(String job, long generation) {
        return read("training", job, generation, Training.class).orElse(null);
    }

    /** Under the scope's lock. */
    void save(String job, long generation, Progress progress) {
        Object[] row = {
            generation,
            progress.training() == null ? "null" : Documents.write(progress.training()),
            Documents.write(progress),
            job
        };
        if (jdbc.update("update roster_progress set generation = ?, training = ?, document = ? where job = ?", row)
                == 0) {
            jdbc.update("insert into roster_progress (generation, training, document, job) values (?, ?, ?, ?)", row);
        }
    }

    private <T> Optional<T> read(String column, String job, long generation, Class<T> type) {
        return jdbc
                .query(
                        "select " + column + " from roster_progress where job = ? and generation = ?",
                        (row, number) -> Documents.read(row.getString(1), type),
                        job,
                        generation)
                .stream()
                .filter(Objects::nonNull)
                .findAny();
    }
}
