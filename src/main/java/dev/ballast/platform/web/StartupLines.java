package dev.ballast.platform.web;

import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;
import org.springframework.util.StringUtils;

/** Tells the user where the server is, and what to do next. */
@Component
public class StartupLines {
    private static final Logger LOG = LoggerFactory.getLogger(StartupLines.class);

    StartupLines() {}

    /** Where this machine reaches the running server. */
    public static String baseUrl(Environment settings) {
        String address = settings.getProperty("server.address", "");
        String host = List.of("", "0.0.0.0", "::").contains(address) ? "localhost" : address;
        boolean tls = StringUtils.hasText(settings.getProperty("server.ssl.bundle"))
                || settings.containsProperty("server.ssl.key-store");
        return "%s://%s:%s"
                .formatted(
                        tls ? "https" : "http",
                        host.contains(":") ? "[" + host + "]" : host,
                        settings.getProperty("local.server.port"));
    }

    @EventListener
    void announce(ApplicationReadyEvent ready) {
        String base = baseUrl(ready.getApplicationContext().getEnvironment());
        LOG.info("Ballast is ready. Open the console at {}/ or try the API at {}/swagger-ui.html", base, base);
    }
}
