package dev.ballast.experts.delivery.observed;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.store.Columns;
import dev.ballast.experts.store.Matrices;
import dev.ballast.experts.store.RowMapping;
import dev.ballast.experts.store.StoredRow;
import java.time.Instant;
import java.util.List;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class ObservedConfiguration {
    @Bean
    Delivery observedDelivery(ObservedProperties properties) {
        return new ObservedDelivery(new ReportObserver(properties.resendRounds(), properties.resendAfter()));
    }

    @Bean
    RowMapping<ObservedLayer> observedLayers() {
        return new RowMapping<>(
                ObservedLayer.class,
                "observed_layer",
                List.of("job", "layer"),
                ObservedConfiguration::layer,
                ObservedConfiguration::columns);
    }

    private static Columns columns(ObservedLayer layer) {
        ReportRound round = layer.round();
        PendingOffer pending = layer.pending();
        int[] target = layer.target();
        return new Columns()
                .set("held", Matrices.pack(new int[][] {layer.held()}))
                .set("traffic", Matrices.pack(layer.traffic()))
                .set("reported", round.reported().toByteArray())
                .set("rounds", round.completed())
                .time("opened_at", round.openedAt())
                .time("reported_at", round.reportedAt())
                .time("quiet_since", layer.quietSince())
                .set("target", target == null ? null : Matrices.pack(new int[][] {target}))
                .set("rearrangement", pending == null ? null : pending.rearrangement())
                .set(
                        "confirmed",
                        pending == null ? new byte[0] : pending.confirmed().toByteArray())
                .set("attempts", pending == null ? 0 : pending.attempts())
                .set("offer_serial", layer.lastSerial())
                .set("offer_round", pending == null ? 0 : pending.round())
                .time("offered_at", pending == null ? null : pending.offeredAt());
    }

    private static ObservedLayer layer(StoredRow row) {
        int ranks = row.settings().ranks();
        ReportRound round = new ReportRound(
                ranks,
                row.bits("reported"),
                row.number("rounds"),
                row.instant("opened_at"),
                row.instant("reported_at"));
        Instant offeredAt = row.optionalInstant("offered_at");
        PendingOffer pending = offeredAt == null
                ? null
                : new PendingOffer(
                        row.number("rearrangement"),
                        row.bits("confirmed"),
                        row.integer("attempts"),
                        row.number("offer_round"),
                        offeredAt);
        byte[] target = row.optional("target", byte[].class);
        // A change of mode may call for other rows.
        long[][] traffic = Matrices.unpack(row.bytes("traffic"));
        long[][] none = ObservedLayers.noTraffic(row.settings());
        return new ObservedLayer(
                        row.integer("layer"),
                        ranks,
                        Matrices.unpackInts(row.bytes("held"))[0],
                        traffic.length == none.length ? traffic : none,
                        round)
                .resume(
                        row.optionalInstant("quiet_since"),
                        target == null ? null : Matrices.unpackInts(target)[0],
                        pending,
                        row.number("offer_serial"));
    }
}
