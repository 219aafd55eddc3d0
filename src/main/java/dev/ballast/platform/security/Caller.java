package dev.ballast.platform.security;

import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.authority.SimpleGrantedAuthority;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.web.authentication.preauth.PreAuthenticatedAuthenticationToken;

/** Whoever sent the request that this thread serves. On an open server, everyone is the operator. */
public final class Caller {
    static final Caller OPERATOR = operator("operator");
    static final Caller ANONYMOUS = operator("anonymous");
    static final Caller READ_ONLY = new Caller(Permission.READ_ONLY, null, "read-only token");

    private final Permission role;
    private final @Nullable String job;
    private final String actor;

    private Caller(Permission role, @Nullable String job, String actor) {
        this.role = role;
        this.job = job;
        this.actor = actor;
    }

    /** Who is behind what this thread does, for the event history. */
    public static String actor() {
        return current().map(caller -> caller.actor).orElse("ballast");
    }

    static Caller operator(String name) {
        return new Caller(Permission.OPERATOR, null, name);
    }

    /** Refuses with 403 unless the operator is calling. {@code what} completes "only the operator may ...". */
    public static void requireOperator(String what) {
        if (current().filter(Caller::isOperator).isEmpty()) {
            throw new Refusal(Refusal.Kind.FORBIDDEN, "only the operator may %s; send the operator token", what);
        }
    }

    /** False on an open server. */
    public static boolean hasToken() {
        return current().filter(caller -> !caller.equals(ANONYMOUS)).isPresent();
    }

    /** False for the read-only token, and for nobody at all. */
    public static boolean mayWrite() {
        return current().filter(caller -> caller.role != Permission.READ_ONLY).isPresent();
    }

    /** The job whose token is calling. Empty for any other caller. */
    public static Optional<String> job() {
        return current().flatMap(Caller::ownJob);
    }

    static Optional<Caller> current() {
        Authentication authentication = SecurityContextHolder.getContext().getAuthentication();
        return authentication != null && authentication.getPrincipal() instanceof Caller caller
                ? Optional.of(caller)
                : Optional.empty();
    }

    static Caller ofJob(String job) {
        return new Caller(Permission.JOB, job, "job token");
    }

    /** Empty unless this is a job's token. */
    public Optional<String> ownJob() {
        return Optional.ofNullable(job);
    }

    public boolean isOperator() {
        return role == Permission.OPERATOR;
    }

    Permission role() {
        return role;
    }

    boolean owns(@Nullable String name) {
        return role == Permission.OPERATOR || (job != null && job.equals(name));
    }

    Authentication authentication() {
        return new PreAuthenticatedAuthenticationToken(this, null, List.of(new SimpleGrantedAuthority(role.name())));
    }

    @Override
    public String toString() {
        return switch (role) {
            case OPERATOR -> "the operator token";
            case READ_ONLY -> "the read-only token";
            case JOB -> "a token of job '" + job + "'";
        };
    }
}
