package dev.ballast.roster.collective;

import java.util.List;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** The ranks' contributions, as JSON text. */
@Component
class ContributionRows {
    private final JdbcClient jdbc;

    ContributionRows(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    void add(Collective collective, int rank, String document) {
        jdbc.sql("insert into collective_value (collective, member_rank, document) values (?, ?, ?)")
                .params(collective.id(), rank, document)
                .update();
    }

    String of(Collective collective, int rank) {
        return jdbc.sql("select document from collective_value where collective = ? and member_rank = ?")
                .params(collective.id(), rank)
                .query(String.class)
                .single();
    }

    List<String> inRankOrder(Collective collective) {
        return jdbc.sql("select document from collective_value where collective = ? order by member_rank")
                .param(collective.id())
                .query((row, number) -> row.getString(1))
                .list();
    }
}
