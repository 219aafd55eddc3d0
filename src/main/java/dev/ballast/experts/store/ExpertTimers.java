package dev.ballast.experts.store;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.AutoTrigger;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.platform.timers.TimerHandler;
import java.util.List;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Turns the timers that fall due into commands. */
@Configuration(proxyBeanMethods = false)
class ExpertTimers {
    @Bean
    TimerHandler nextLook(ExpertWriter writer) {
        return new TimerHandler(
                TriggerSchedule.NEXT_LOOK.kind(), (scope, holders) -> writer.run(scope.job(), AutoTrigger::look));
    }

    @Bean
    TimerHandler reportDeadline(ExpertWriter writer) {
        return new TimerHandler(
                Windows.REPORT_DEADLINE.kind(),
                (scope, holders) -> writer.run(scope.job(), AutoTrigger::reportDeadlinePassed));
    }

    @Bean
    TimerHandler.Group deliveryTimers(ExpertWriter writer, List<Delivery> deliveries) {
        return new TimerHandler.Group(deliveries.stream()
                .flatMap(delivery -> delivery.timerKinds().stream())
                .distinct()
                .map(kind -> new TimerHandler(
                        kind, (scope, holders) -> writer.run(scope.job(), job -> deliver(job, kind, holders))))
                .toList());
    }

    /** A timer of a delivery that the job no longer has is dropped. */
    private static void deliver(ExpertJob job, String kind, List<String> holders) {
        if (job.delivery().timerKinds().contains(kind)) {
            holders.forEach(holder -> job.delivery().timerDue(job, new TimerName(kind, holder)));
        }
    }
}
