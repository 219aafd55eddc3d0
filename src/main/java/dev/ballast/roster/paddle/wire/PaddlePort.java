package dev.ballast.roster.paddle.wire;

import org.apache.catalina.connector.Connector;
import org.apache.coyote.AbstractProtocol;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.tomcat.autoconfigure.TomcatServerProperties;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/** A second connector on the server's address. It has no TLS, which Paddle's clients cannot speak. */
@Component
public class PaddlePort implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {
    private static final Logger LOG = LoggerFactory.getLogger(PaddlePort.class);

    private final PaddleProperties settings;
    private final ServerProperties server;
    private final TomcatServerProperties tomcat;
    private volatile @Nullable Connector connector;

    PaddlePort(PaddleProperties settings, ServerProperties server, TomcatServerProperties tomcat) {
        this.settings = settings;
        this.server = server;
        this.tomcat = tomcat;
    }

    /** The port that is being served, or -1. */
    public int port() {
        Connector open = connector;
        return open == null ? -1 : open.getLocalPort();
    }

    @Override
    public void customize(TomcatServletWebServerFactory factory) {
        // A separate management port has a factory of its own, which comes second.
        if (settings.port() < 0 || connector != null) {
            return;
        }
        Connector added = new Connector(TomcatServletWebServerFactory.DEFAULT_PROTOCOL);
        added.setPort(settings.port());
        added.setProperty("bindOnInit", "false");
        AbstractProtocol<?> protocol = (AbstractProtocol<?>) added.getProtocolHandler();
        protocol.setAddress(server.getAddress());
        protocol.setMaxConnections(tomcat.getMaxConnections());
        protocol.setAcceptCount(tomcat.getAcceptCount());
        if (tomcat.getConnectionTimeout() != null) {
            protocol.setConnectionTimeout((int) tomcat.getConnectionTimeout().toMillis());
        }
        factory.addAdditionalConnectors(added);
        connector = added;
    }

    @EventListener(ApplicationReadyEvent.class)
    void announce() {
        if (port() >= 0) {
            LOG.info("Paddle's launchers and Gloo are served on port {}", port());
        }
    }
}
