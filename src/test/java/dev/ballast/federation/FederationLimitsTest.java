package dev.ballast.federation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.federation.rules.Round;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.store.FederationWriter;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

class FederationLimitsTest extends FederationServerTest {
    @Autowired
    private FederationWriter writer;

    @Autowired
    private FederationStore store;

    @Test
    void aFullJobRefusesNewcomersAndStillServesItsClients() {
        declare("'clientsPerRound': 1");
        register("a");

        assertThatThrownBy(() -> registerWithinLimitOfOne("b")).hasMessageContaining("max-clients");
        registerWithinLimitOfOne("a");
        assertThat(show().at("/clients/registered").asInt()).isEqualTo(1);
    }

    @Test
    void oldAssignmentsGoAndTheirRoundsStay() {
        declare("'clientsPerRound': 1");
        register("a");
        report("a", 1, 1);
        report("a", 2, 1);

        writer.change(job, rules -> {
            int later = store.properties().keptRounds() + 1;
            return rules.records().addRound(new Round(rules.federation(), later, null, Instant.EPOCH));
        });

        assertThat(api.get(base + "/rounds/1/assignments").ok().get("items")).isEmpty();
        assertThat(api.get(base + "/rounds/2/assignments").ok().get("items")).hasSize(1);
        assertThat(round(1).get("counted").asInt()).isEqualTo(1);
    }

    private void registerWithinLimitOfOne(String id) {
        writer.changeInGroup(job, rules -> rules.enrolment().register(Map.of(id, Optional.empty()), 1));
    }
}
