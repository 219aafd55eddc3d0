package db.migration;

import java.util.Map;
import java.util.TreeMap;
import org.flywaydb.core.api.migration.BaseJavaMigration;
import org.flywaydb.core.api.migration.Context;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ArrayNode;

/**
 * Stores the senders of 32 ranks in one row, as a JSON array. It is Java because the two databases share no way to turn
 * bytes into text. The table expert_rank stays, unused, for earlier servers that still run during an upgrade.
 */
public class V23__SendersInBlocks extends BaseJavaMigration {
    @Override
    public void migrate(Context context) {
        JdbcTemplate jdbc = new JdbcTemplate(new SingleConnectionDataSource(context.getConnection(), true));
        jdbc.execute("""
                create table expert_senders (
                    job     varchar(128) not null references job (name) on delete cascade,
                    block   int not null,
                    senders varchar not null,
                    primary key (job, block)
                )""");
        JsonMapper json = JsonMapper.shared();
        for (String job : jdbc.queryForList("select distinct job from expert_rank", String.class)) {
            Map<Integer, ArrayNode> blocks = new TreeMap<>();
            RowCallbackHandler collect = row -> blocks.computeIfAbsent(
                            Math.floorDiv(row.getInt("rank_index"), 32), block -> json.createArrayNode())
                    .addObject()
                    .put("rank", row.getInt("rank_index"))
                    .put("incarnation", row.getString("incarnation"))
                    .put("sequences", row.getBytes("sequences"))
                    .set("superseded", json.readTree(row.getString("superseded")));
            jdbc.query("select * from expert_rank where job = ?", collect, job);
            blocks.forEach((block, senders) -> jdbc.update(
                    "insert into expert_senders (job, block, senders) values (?, ?, ?)",
                    job,
                    block,
                    senders.toString()));
        }
    }
}
