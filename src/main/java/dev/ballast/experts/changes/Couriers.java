package dev.ballast.experts.changes;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.TimerHandler;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Finds a job's courier, and hands it the job's deadlines. */
@Component
class Couriers {
    private final Map<Delivery, Courier> couriers;
    private final ExpertJobs jobs;
    private final History history;

    Couriers(List<Courier> couriers, ExpertJobs jobs, History history) {
        this.couriers = couriers.stream().collect(Collectors.toMap(Courier::delivery, courier -> courier));
        this.jobs = jobs;
        this.history = history;
    }

    Courier of(ExpertJob job) {
        return requireNonNull(couriers.get(job.settings().delivery()));
    }

    @Bean
    TimerHandler couriersTimers() {
        return new TimerHandler(Lifecycle.DEADLINE, this::expired);
    }

    void expired(Scope scope, List<String> holders) {
        ExpertJob job = jobs.get(scope);
        history.inFlight(job).ifPresent(change -> of(job).deadlinePassed(job, change));
    }
}
