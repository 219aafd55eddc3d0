package dev.ballast.experts.store;

import dev.ballast.experts.rules.Effects;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.waiting.Wakeups;
import org.springframework.stereotype.Component;

/** Passes a job's effects to the event history, the timers, the waiting ranks and Prometheus, in the transaction that saves it. */
@Component
class ExpertAnnouncer {
    private final Events events;
    private final Timers timers;
    private final Wakeups wakeups;
    private final JobMeters meters;

    ExpertAnnouncer(Events events, Timers timers, Wakeups wakeups, JobMeters meters) {
        this.events = events;
        this.timers = timers;
        this.wakeups = wakeups;
        this.meters = meters;
    }

    void announce(ExpertJob job) {
        Scope scope = job.scope();
        Effects effects = job.effects();
        effects.events().forEach(event -> events.record(scope, event.type(), event.message()));
        effects.timers().forEach((name, term) -> {
            Timer timer = new Timer(scope, name.kind(), name.holder());
            term.ifPresentOrElse(time -> timers.start(timer, time), () -> timers.cancel(timer));
        });
        effects.wakeups().forEach(key -> wakeups.wake(new Topic(scope, key)));
        effects.counts()
                .forEach(count -> meters.count(
                        count.metric(),
                        count.description(),
                        job.name(),
                        count.amount(),
                        count.labels().toArray(String[]::new)));
        effects.planningTimes()
                .forEach(taken -> meters.time("ballast.experts.planning", "Time taken to plan", job.name(), taken));
    }
}
