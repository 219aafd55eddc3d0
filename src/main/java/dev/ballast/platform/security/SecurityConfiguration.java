package dev.ballast.platform.security;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Problems;
import java.net.InetAddress;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.diagnostics.FailureAnalyzedException;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.config.observation.SecurityObservationSettings;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.AnonymousAuthenticationFilter;
import org.springframework.security.web.context.NullSecurityContextRepository;
import org.springframework.security.web.firewall.HttpFirewall;
import org.springframework.security.web.firewall.StrictHttpFirewall;
import org.springframework.security.web.header.writers.ReferrerPolicyHeaderWriter.ReferrerPolicy;

/** Spring Security with tokens only: no users, no passwords and no sessions. */
@Configuration(proxyBeanMethods = false)
class SecurityConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(SecurityConfiguration.class);

    /** Swagger UI needs the inline styles and the data: images. No script runs that this origin did not serve. */
    private static final String CONTENT_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline';"
            + " img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

    /** Runs before the store or any port is opened. */
    @Bean
    static BeanFactoryPostProcessor refuseUnsafeStart(Environment environment) {
        return beans -> {
            Binder binder = Binder.get(environment);
            SecurityProperties settings = binder.bindOrCreate("ballast.security", SecurityProperties.class);
            try {
                settings.check(binder.bind("server.address", InetAddress.class).orElse(null));
            } catch (Refusal unsafe) {
                throw new FailureAnalyzedException(unsafe.getMessage(), "See docs/security.md.", unsafe);
            }
            if (settings.isOpen() && settings.allowAnonymous()) {
                LOG.warn("No token is set: whoever can reach this server can change every job");
            }
        };
    }

    @Bean
    SecurityFilterChain tokensOnly(
            HttpSecurity http, Callers callers, JobTokenLookup jobTokens, Denials denials, Problems problems) {
        new AccessRules(jobTokens).apply(http);
        // BrowserGuard stands in for CSRF tokens, which would need a session or a second cookie.
        return http.csrf(AbstractHttpConfigurer::disable)
                .logout(AbstractHttpConfigurer::disable)
                .requestCache(AbstractHttpConfigurer::disable)
                .servletApi(AbstractHttpConfigurer::disable)
                .sessionManagement(AbstractHttpConfigurer::disable)
                .securityContext(context -> context.securityContextRepository(new NullSecurityContextRepository()))
                .addFilterBefore(new CallerFilter(callers, problems), AnonymousAuthenticationFilter.class)
                .exceptionHandling(
                        failures -> failures.authenticationEntryPoint(denials).accessDeniedHandler(denials))
                .headers(headers -> headers.contentSecurityPolicy(policy -> policy.policyDirectives(CONTENT_POLICY))
                        .referrerPolicy(referrer -> referrer.policy(ReferrerPolicy.SAME_ORIGIN)))
                .build();
    }

    /** Strict about paths only. The firewall finds an odd header or parameter when a route reads it, too late for a 400. */
    @Bean
    HttpFirewall firewall() {
        StrictHttpFirewall firewall = new StrictHttpFirewall();
        firewall.setAllowedHeaderNames(name -> true);
        firewall.setAllowedHeaderValues(value -> true);
        firewall.setAllowedParameterNames(name -> true);
        return firewall;
    }

    /** Spring Security would otherwise time each of its filters, on every load report. */
    @Bean
    SecurityObservationSettings noObservations() {
        return SecurityObservationSettings.noObservations();
    }

    /** Keeps Spring Boot from making up a user and logging its password. */
    @Bean
    UserDetailsService noUsers() {
        return new InMemoryUserDetailsManager();
    }
}
