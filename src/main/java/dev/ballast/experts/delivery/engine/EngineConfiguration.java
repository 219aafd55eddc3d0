package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.store.Columns;
import dev.ballast.experts.store.RowMapping;
import dev.ballast.platform.store.Documents;
import java.util.List;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class EngineConfiguration {
    private static final List<String> KEY = List.of("job", "replica");

    @Bean
    Delivery engineDelivery() {
        return new EngineDelivery();
    }

    @Bean
    RowMapping<Replica> replicaRows() {
        return new RowMapping<>(
                Replica.class,
                "engine_replica",
                KEY,
                row -> Documents.read(row.text("document"), Replica.class),
                replica -> new Columns().document("document", replica));
    }

    @Bean
    RowMapping<Replica.Held> heldRows() {
        return new RowMapping<>(
                Replica.Held.class,
                "engine_placement",
                KEY,
                row -> new Replica.Held(row.placement("")),
                held -> new Columns().placement("", held.placement()));
    }

    @Bean
    RowMapping<Replica.Shadowed> shadowRows() {
        return new RowMapping<>(
                Replica.Shadowed.class,
                "shadow_placement",
                KEY,
                row -> new Replica.Shadowed(row.placement("")),
                shadowed -> new Columns().placement("", shadowed.placement()));
    }

    @Bean
    RowMapping<FleetRecord> fleetRows() {
        return new RowMapping<>(
                FleetRecord.class,
                "engine_fleet",
                List.of("job", "number"),
                row -> Documents.read(row.text("document"), FleetRecord.class),
                record -> new Columns().document("document", record));
    }

    @Bean
    RowMapping<SharedPlan> sharedPlanRows() {
        return new RowMapping<>(
                SharedPlan.class,
                "shared_plan",
                List.of("job", "state"),
                row -> Documents.read(row.text("document"), SharedPlan.class),
                plan -> new Columns().document("document", plan));
    }

    @Bean
    RowMapping<SharedPlan.Target> sharedPlacementRows() {
        return new RowMapping<>(
                SharedPlan.Target.class,
                "shared_placement",
                List.of("job", "state"),
                row -> new SharedPlan.Target(row.placement("")),
                target -> new Columns().placement("", target.placement()));
    }
}
