package dev.ballast.platform.store;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Reports a start that PostgreSQL's privileges have stopped by its cure, and not by a stack trace. */
class MissingPrivilege extends AbstractFailureAnalyzer<SQLException> {
    private static final String INSUFFICIENT_PRIVILEGE = "42501";

    @Override
    protected @Nullable FailureAnalysis analyze(Throwable failure, SQLException cause) {
        if (!INSUFFICIENT_PRIVILEGE.equals(cause.getSQLState())) {
            return null;
        }
        return new FailureAnalysis(
                "PostgreSQL does not let Ballast's user create or change its tables. It says: " + cause.getMessage(),
                "Make that user the database's owner, or run in that database: GRANT CREATE ON SCHEMA public TO the_user",
                cause);
    }
}
