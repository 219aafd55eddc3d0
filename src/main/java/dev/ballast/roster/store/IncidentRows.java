package dev.ballast.roster.store;

import dev.ballast.platform.store.Documents;
import dev.ballast.roster.rules.supervision.Incident;
import java.util.List;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** The history of each roster's incidents. */
@Component
public class IncidentRows {
    private static final int KEPT = 1000;

    private final JdbcTemplate jdbc;

    IncidentRows(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    void add(String job, Incident incident) {
        jdbc.update(
                "insert into roster_incident (job, number, document) values (?, ?, ?)",
                job,
                incident.number(),
                Documents.write(incident));
        jdbc.update("delete from roster_incident where job = ? and number <= ?", job, incident.number() - KEPT);
    }

    /** Newest first. */
    public List<Incident> before(String job, long number, int limit) {
        return jdbc.query(
                "select document from roster_incident where job = ? and number < ? order by number desc limit ?",
                (row, index) -> Documents.read(row.getString(1), Incident.class),
                job,
                number,
                limit);
    }
}
