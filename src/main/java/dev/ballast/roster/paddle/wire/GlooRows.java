package dev.ballast.roster.paddle.wire;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** The addresses that Gloo's ranks have published, with running totals for each group. */
@Component
class GlooRows {
    /** A rank publishes a 128-byte socket address and an 8-byte number for each peer, which tells the group's size. */
    private static final int BYTES_PER_PEER = 136;

    private static final String OF_GROUP = " where job = :job and scope = :scope";
    private static final String OF_RANK = OF_GROUP + " and member_rank = :rank";

    private final JdbcClient jdbc;

    /** The totals of one group. */
    record Group(String scope, int addresses, long bytes, int done) {}

    GlooRows(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    static int groupSize(long addressBytes) {
        return (int) (addressBytes / BYTES_PER_PEER + 1);
    }

    Optional<byte[]> find(GlooKey key) {
        return sql("select content from gloo_address" + OF_RANK, key)
                .query((row, number) -> row.getBytes(1))
                .optional();
    }

    List<Group> groups(String job) {
        return jdbc.sql("select scope, addresses, bytes, done from gloo_group where job = ? order by scope")
                .param(job)
                .query(Group.class)
                .list();
    }

    void add(GlooKey key, byte[] content) {
        sql(
                        "insert into gloo_address (job, scope, member_rank, content, done) values (:job, :scope, :rank, :content, false)",
                        key)
                .param("content", content)
                .update();
        int counted = sql("update gloo_group set addresses = addresses + 1, bytes = bytes + :bytes" + OF_GROUP, key)
                .param("bytes", content.length)
                .update();
        if (counted == 0) {
            recount(key);
        }
    }

    /** Removes this rank's address, and those of the group's ranks that are done. */
    void removeLastRun(GlooKey key) {
        sql("delete from gloo_address" + OF_GROUP + " and (done or member_rank = :rank)", key)
                .update();
        recount(key);
    }

    /** False if the rank was done already, or has no address. */
    boolean markDone(GlooKey key) {
        return sql("update gloo_address set done = true" + OF_RANK + " and not done", key)
                                .update()
                        > 0
                && sql("update gloo_group set done = done + 1" + OF_GROUP, key).update() > 0;
    }

    /** It reads a row for each rank. */
    List<Integer> missingRanks(String job, String scope) {
        BitSet missing = new BitSet();
        BitSet come = new BitSet();
        jdbc.sql("select member_rank, octet_length(content) from gloo_address where job = ? and scope = ?")
                .params(job, scope)
                .query(row -> {
                    missing.set(0, groupSize(row.getLong(2)));
                    if (row.getInt(1) < GlooStore.MOST_ADDRESSES) {
                        come.set(row.getInt(1));
                    }
                });
        missing.andNot(come);
        return missing.stream().boxed().toList();
    }

    void remove(String job, String scope) {
        jdbc.sql("delete from gloo_address where job = ? and scope = ?")
                .params(job, scope)
                .update();
        jdbc.sql("delete from gloo_group where job = ? and scope = ?")
                .params(job, scope)
                .update();
    }

    private void recount(GlooKey key) {
        sql("delete from gloo_group" + OF_GROUP, key).update();
        sql(
                        "insert into gloo_group (job, scope, addresses, bytes, done)"
                                + " select job, scope, count(*), sum(octet_length(content)), count(case when done then 1 end)"
                                + " from gloo_address" + OF_GROUP + " group by job, scope",
                        key)
                .update();
    }

    private JdbcClient.StatementSpec sql(String statement, GlooKey key) {
        return jdbc.sql(statement).params(Map.of("job", key.job(), "scope", key.scope(), "rank", key.rank()));
    }
}
