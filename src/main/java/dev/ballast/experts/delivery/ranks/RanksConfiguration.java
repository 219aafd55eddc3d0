package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.store.Columns;
import dev.ballast.experts.store.RowMapping;
import java.util.List;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class RanksConfiguration {
    @Bean
    Delivery twoPhaseCommit() {
        return new TwoPhaseCommit();
    }

    @Bean
    RowMapping<RankAck> rankAcks() {
        return new RowMapping<>(
                RankAck.class,
                "rearrangement_ack",
                List.of("rearrangement", "rank_index"),
                row -> new RankAck(
                        row.integer("rank_index"),
                        Phase.valueOf(row.text("phase")),
                        row.optional("step", Long.class),
                        row.optional("attempt", Integer.class),
                        row.instant("acked_at")),
                ack -> new Columns()
                        .set("phase", ack.phase().name())
                        .set("step", ack.step())
                        .set("attempt", ack.attempt())
                        .time("acked_at", ack.at()));
    }
}
