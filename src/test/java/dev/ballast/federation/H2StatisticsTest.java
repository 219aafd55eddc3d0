package dev.ballast.federation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.store.Database;
import java.util.List;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

class H2StatisticsTest {
    @Test
    void aFreshStoreChangesOneRowByItsPrimaryKey() {
        SingleConnectionDataSource store = new SingleConnectionDataSource("jdbc:h2:mem:", true);
        try {
            Flyway.configure().dataSource(store).load().migrate();
            JdbcClient jdbc = JdbcClient.create(store);

            new H2Statistics(jdbc, Database.H2).declare();

            assertThat(
                            List.of(
                                    "delete from lease where job = 'j' and feature = 'f' and kind = 'k' and holder = 'h'",
                                    "update federation_client set samples = 1 where job = 'j' and id = 'c'",
                                    "update federation_assignment set state = 's' where job = 'j' and round = 1 and client = 'c'"))
                    .allSatisfy(change -> assertThat(jdbc.sql("explain " + change)
                                    .query(String.class)
                                    .single())
                            .contains("PRIMARY_KEY"));
        } finally {
            store.destroy();
        }
    }
}
