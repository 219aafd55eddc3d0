package dev.ballast.platform.store.h2;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ballast.platform.store.Database;
import dev.ballast.testing.ServerTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;

class H2QueryPlansTest extends ServerTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "delete from lease where job = 'a' and feature = 'b' and kind = 'c' and holder = 'd'",
                "update federation_client set state = '' where job = 'a' and id = 'b'",
                "update federation_assignment set state = '' where job = 'a' and round = 1 and client = 'b'",
                "update expert_senders set senders = '' where job = 'a' and block = 1",
                "update rearrangement_ack set phase = '' where rearrangement = 1 and rank_index = 1"
            })
    void aChangeByPrimaryKeyUsesThatKey(String change, @Autowired JdbcTemplate jdbc, @Autowired Database database) {
        assumeTrue(database == Database.H2, "query plans are checked only on H2");

        assertThat(jdbc.queryForObject("explain " + change, String.class)).contains("PRIMARY_KEY");
    }
}
