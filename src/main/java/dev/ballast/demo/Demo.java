package dev.ballast.demo;

import dev.ballast.platform.web.StartupLines;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.Environment;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;
import org.springframework.web.client.HttpClientErrorException;

/** Starts the generated trainers once the server is up. */
@Component
@ConditionalOnBooleanProperty("ballast.demo")
class Demo {
    private static final Logger LOG = LoggerFactory.getLogger(Demo.class);

    /** Enough that no actor's slow turn makes another miss its heartbeats. */
    private static final int THREADS = 8;

    private final ScheduledExecutorService stage =
            Executors.newScheduledThreadPool(THREADS, new CustomizableThreadFactory("demo-"));

    @EventListener
    void start(ApplicationReadyEvent ready) {
        Environment settings = ready.getApplicationContext().getEnvironment();
        DemoApi api = new DemoApi(
                StartupLines.baseUrl(settings), settings.getProperty("ballast.security.operator-token", ""));
        LOG.info(
                "Demo: the jobs are generated, and their store in {} goes when the server stops",
                settings.getProperty("ballast.data-dir"));
        List.of(
                        new GeneratedRanks(api),
                        new GeneratedReplicas(api, GeneratedReplicas.Story.TRIAL),
                        new GeneratedReplicas(api, GeneratedReplicas.Story.SHADOW),
                        new GeneratedReplicas(api, GeneratedReplicas.Story.TROUBLE),
                        new GeneratedMembers(api),
                        new GeneratedStraggler(api),
                        new GeneratedRouting(api),
                        new GeneratedClients(api, false),
                        new GeneratedClients(api, true),
                        new GeneratedHosts(api))
                .forEach(this::play);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Each turn reports its own failure.
    private void play(Actor actor) {
        AtomicInteger second = new AtomicInteger();
        stage.scheduleWithFixedDelay(
                () -> {
                    try {
                        if (second.get() == 0) {
                            actor.setUp();
                        }
                        actor.act(second.getAndIncrement());
                    } catch (HttpClientErrorException.NotFound deleted) {
                        second.set(0);
                    } catch (RuntimeException failure) {
                        if (!stage.isShutdown()) {
                            LOG.warn(
                                    "Demo: {} missed a turn: {}",
                                    actor.getClass().getSimpleName(),
                                    failure.getMessage());
                        }
                    }
                },
                0,
                1,
                TimeUnit.SECONDS);
    }

    @EventListener(ContextClosedEvent.class)
    void stop() {
        stage.shutdownNow();
    }
}
