package dev.ballast.platform.security;

import static org.springframework.http.HttpMethod.GET;
import static org.springframework.http.HttpMethod.HEAD;
import static org.springframework.http.HttpMethod.POST;
import static org.springframework.http.HttpMethod.PUT;

import jakarta.servlet.DispatcherType;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import org.springframework.http.HttpMethod;
import org.springframework.security.authorization.AuthorizationDecision;
import org.springframework.security.authorization.AuthorizationManager;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.access.intercept.RequestAuthorizationContext;

/** Who reaches which route. The first rule that matches decides, and what no rule names is the operator's alone. */
final class AccessRules {
    private static final String JOB = "/api/v1/jobs/{job}";
    private static final String HOST = "/api/v1/hosts/*";
    private static final String[] PUBLIC = {
        "/actuator/health/**",
        SignInController.PAGE,
        "/logout",
        "/assets/**",
        "/webjars/**",
        "/favicon.ico",
        "/swagger-ui.html",
        "/v3/api-docs"
    };

    /** What the plug-ins add to a job's name for a pipeline stage and for a draft model. */
    private static final Pattern DERIVED = Pattern.compile("-stage\\d{1,2}(-draft)?|-draft");

    private final JobTokenLookup jobTokens;

    AccessRules(JobTokenLookup jobTokens) {
        this.jobTokens = jobTokens;
    }

    void apply(HttpSecurity http) {
        // Only the reply to a request that has passed already, such as a long poll, is dispatched again.
        http.authorizeHttpRequests(rules -> {
            rules.dispatcherTypeMatchers(DispatcherType.ASYNC, DispatcherType.ERROR)
                    .permitAll();
            rules.requestMatchers("/api/v1/admin/**").access(operatorOr());
            // A GET, but it speaks for the client: it renews its lease and gives up its late work.
            rules.requestMatchers(JOB + "/federation/clients/*/strategy").access(ownerOr());
            for (HttpMethod read : List.of(GET, HEAD)) {
                rules.requestMatchers(read, JOB + "/tokens/**").access(operatorOr(Permission.READ_ONLY));
                rules.requestMatchers(read, JOB, JOB + "/experts/**").access(engineOr(Permission.READ_ONLY));
                rules.requestMatchers(read, JOB + "/**").access(ownerOr(Permission.READ_ONLY));
            }
            for (JobRoutes.Route route : JobRoutes.WRITES) {
                rules.requestMatchers(route.method(), JOB + route.path())
                        .access(route.path().startsWith("/experts") ? engineOr() : ownerOr());
            }
            rules.requestMatchers(PUBLIC).permitAll();
            rules.requestMatchers(POST, "/api/v1/plans/**", "/api/v1/roles/resolve")
                    .authenticated();
            rules.requestMatchers(POST, "/console/plan", "/console/plan/model")
                    .access(operatorOr(Permission.READ_ONLY));
            rules.requestMatchers(PUT, HOST, HOST + "/bindings/*").access(operatorOr(Permission.JOB));
            rules.requestMatchers(GET).access(operatorOr(Permission.READ_ONLY));
            rules.requestMatchers(HEAD).access(operatorOr(Permission.READ_ONLY));
            rules.anyRequest().access(operatorOr());
        });
    }

    private static AuthorizationManager<RequestAuthorizationContext> operatorOr(Permission... others) {
        Set<Permission> roles = EnumSet.of(Permission.OPERATOR, others);
        return allow((caller, request) -> roles.contains(caller.role()));
    }

    /** The owners of a job are its own tokens and the operator. */
    private static AuthorizationManager<RequestAuthorizationContext> ownerOr(Permission... others) {
        Set<Permission> roles = Set.of(others);
        return allow(
                (caller, request) -> caller.owns(request.getVariables().get("job")) || roles.contains(caller.role()));
    }

    /** An engine has one token, which also serves the jobs of its stages and its draft model. */
    private AuthorizationManager<RequestAuthorizationContext> engineOr(Permission... others) {
        Set<Permission> roles = Set.of(others);
        return allow((caller, request) -> {
            String job = request.getVariables().getOrDefault("job", "");
            return caller.owns(job)
                    || roles.contains(caller.role())
                    || caller.ownJob().filter(own -> isDerived(job, own)).isPresent();
        });
    }

    /** A job with tokens of its own is somebody else's, whatever its name. */
    private boolean isDerived(String job, String from) {
        return job.startsWith(from)
                && DERIVED.matcher(job.substring(from.length())).matches()
                && !jobTokens.hasTokens(job);
    }

    private static AuthorizationManager<RequestAuthorizationContext> allow(
            BiPredicate<Caller, RequestAuthorizationContext> rule) {
        return (authentication, request) -> new AuthorizationDecision(
                Caller.current().filter(caller -> rule.test(caller, request)).isPresent());
    }
}
