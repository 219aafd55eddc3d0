package dev.ballast.platform.config;

import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationStartedEvent;
import org.springframework.boot.context.properties.BoundConfigurationProperties;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.stereotype.Component;

/** Warns of each {@code ballast.} setting that nothing reads. It does not refuse, so that a rollback can still start. */
@Component
class UnknownSettings {
    private static final Logger LOG = LoggerFactory.getLogger(UnknownSettings.class);
    private static final Pattern OURS = Pattern.compile("ballast[._].*", Pattern.CASE_INSENSITIVE);

    /** The clients' variables, those that Kubernetes sets for a Service named ballast, and switches of the tests. */
    private static final Pattern NOT_SETTINGS = Pattern.compile(
            "ballast[._](url|token|job|member|generation|bind_id|tools|demo|seeds|test[._].*"
                    + "|(.*_)?(service_host|service_port.*|port_\\d.*)|(\\w*_)?port)",
            Pattern.CASE_INSENSITIVE);

    @EventListener
    void warn(ApplicationStartedEvent started) {
        BoundConfigurationProperties bound = BoundConfigurationProperties.get(started.getApplicationContext());
        if (bound != null) {
            unknown(
                            started.getApplicationContext().getEnvironment(),
                            bound.getAll().keySet().stream().map(Object::toString))
                    .forEach(name ->
                            LOG.warn("{} is not a setting, and has no effect; application.yml lists them all", name));
        }
    }

    static Set<String> unknown(ConfigurableEnvironment environment, Stream<String> read) {
        Set<String> known = read.map(UnknownSettings::letters).collect(Collectors.toSet());
        return environment.getPropertySources().stream()
                .flatMap(source -> source instanceof EnumerablePropertySource<?> listed
                        ? Stream.of(listed.getPropertyNames())
                        : Stream.empty())
                .filter(OURS.asMatchPredicate()
                        .and(NOT_SETTINGS.asMatchPredicate().negate()))
                .filter(name -> !known.contains(letters(name)))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** What a flag, a variable and a list's element have in common. */
    private static String letters(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z]", "");
    }
}
