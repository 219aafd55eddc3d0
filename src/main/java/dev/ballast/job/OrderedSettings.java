package dev.ballast.job;

import dev.ballast.platform.Scope;
import dev.ballast.platform.security.Caller;
import java.util.Collection;
import java.util.List;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * Remembers which settings an operator has changed. A job's programs declare their own settings at every start, which
 * must neither undo such an order nor fail for it. Call these methods under the scope's lock.
 */
@Component
public class OrderedSettings {
    private final JdbcClient jdbc;
    private final JsonMapper json;

    OrderedSettings(JdbcClient jdbc, JsonMapper json) {
        this.jdbc = jdbc;
        this.json = json;
    }

    public void add(Scope scope, Collection<String> names) {
        List<String> known = namesIn(scope);
        names.stream()
                .filter(name -> !known.contains(name))
                .forEach(name -> jdbc.sql("insert into ordered_setting (job, feature, name) values (?, ?, ?)")
                        .params(scope.job(), scope.feature(), name)
                        .update());
    }

    /** The declaration, with the present values of the ordered settings in it if a job's token sent it. */
    public <T> T overrule(Scope scope, Object present, T declaration, Class<T> type) {
        List<String> ordered = Caller.job().isPresent() ? namesIn(scope) : List.of();
        if (ordered.isEmpty()) {
            return declaration;
        }
        ObjectNode fields = json.valueToTree(declaration);
        return json.treeToValue(
                fields.setAll(json.<ObjectNode>valueToTree(present).retain(ordered)), type);
    }

    /** Call it after a declaration. An operator's own ends the orders, and so does that of a new run. */
    public void declared(Scope scope, boolean newRun) {
        if (newRun || Caller.job().isEmpty()) {
            jdbc.sql("delete from ordered_setting where job = ? and feature = ?")
                    .params(scope.job(), scope.feature())
                    .update();
        }
    }

    private List<String> namesIn(Scope scope) {
        return jdbc.sql("select name from ordered_setting where job = ? and feature = ?")
                .params(scope.job(), scope.feature())
                .query((row, number) -> row.getString(1))
                .list();
    }
}
