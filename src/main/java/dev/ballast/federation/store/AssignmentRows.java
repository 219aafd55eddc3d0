package dev.ballast.federation.store;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.AssignmentState;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.platform.store.Documents;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.SqlParameterValue;
import org.springframework.stereotype.Component;

/** The table of assignments. */
@Component
public class AssignmentRows {
    private static final String COLUMNS = "round, client, state, iterations, exploited, reason, assigned_at, result";
    private static final String SELECT =
            "select " + COLUMNS + " from federation_assignment where job = ? and round = ?";

    private final JdbcTemplate jdbc;

    AssignmentRows(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    Optional<Assignment> find(String job, int round, String client) {
        return jdbc.query(SELECT + " and client = ?", AssignmentRows::read, job, round, client).stream()
                .findAny();
    }

    List<Assignment> training(String job, int round) {
        return jdbc.query(SELECT + " and state = 'TRAINING' order by client", AssignmentRows::read, job, round);
    }

    public List<Assignment> after(String job, int round, String client, int limit) {
        return jdbc.query(
                SELECT + " and client > ? order by job, round, client limit ?",
                AssignmentRows::read,
                job,
                round,
                client,
                limit);
    }

    void insert(String job, List<Assignment> assignments) {
        jdbc.batchUpdate(
                "insert into federation_assignment (job, " + COLUMNS + ") values (?, ?, ?, ?, ?, ?, ?, ?, null)",
                assignments.stream()
                        .map(each -> new Object[] {
                            job,
                            each.round(),
                            each.client(),
                            each.state().name(),
                            each.iterationNum(),
                            each.exploited(),
                            each.reason(),
                            each.assignedAt().atOffset(ZoneOffset.UTC)
                        })
                        .toList());
    }

    void update(String job, List<Assignment> assignments) {
        jdbc.batchUpdate(
                "update federation_assignment set state = ?, result = ? where job = ? and round = ? and client = ?",
                assignments.stream()
                        .map(each -> new Object[] {
                            each.state().name(),
                            new SqlParameterValue(
                                    Types.VARCHAR, each.result() == null ? null : Documents.write(each.result())),
                            job,
                            each.round(),
                            each.client()
                        })
                        .toList());
    }

    void deleteUpTo(String job, int round) {
        jdbc.update("delete from federation_assignment where job = ? and round <= ?", job, round);
    }

    private static Assignment read(ResultSet row, int number) throws SQLException {
        String result = row.getString("result");
        return new Assignment(
                row.getInt("round"),
                row.getString("client"),
                AssignmentState.valueOf(row.getString("state")),
                row.getInt("iterations"),
                row.getBoolean("exploited"),
                row.getString("reason"),
                row.getObject("assigned_at", OffsetDateTime.class).toInstant(),
                result == null ? null : Documents.read(result, TrainingResult.class));
    }
}
