package dev.ballast.platform.web;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;

/** Tells the user where the server is. */
@Component
class StartupLines {
    private static final Logger LOG = LoggerFactory.getLogger(StartupLines.class);

    @EventListener
    void announce(ApplicationReadyEvent ready) {
        Environment settings = ready.getApplicationContext().getEnvironment();
        String base = "http://%s:%s"
                .formatted(settings.getProperty("server.address"), settings.getProperty("local.server.port"));
        LOG.info("Ballast is ready at {}. Try the API at {}/swagger-ui.html", base, base);
    }
}
