package dev.ballast.platform.admission;

import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The largest body of a route, counted after gunzip.
 *
 * @param overall whether that is {@code ballast.limits.body-size}, which an operator can raise
 * @param file whether the body is a file, whose reader bounds what it may become
 * @param holdsFiles whether the body is JSON with files in it, in Base64
 */
record BodyLimit(long bytes, boolean overall, boolean file, boolean holdsFiles) {
    private static final String JOB = "/api/v1/jobs/[^/]+";
    private static final long ANY_OTHER_ROUTE = 2 << 20;

    private static final Pattern FILES =
            Pattern.compile("/api/v1/plans.*|/console/plan.*|" + JOB + "/experts/(loads/files|routing)");

    private static final Pattern CYCLE = Pattern.compile(JOB + "/experts/replicas/[^/]+/cycles/[^/]+");

    /** The first that matches decides. */
    private static final List<Map.Entry<Pattern, Long>> ROUTES = List.of(
            route(JOB + "/experts(/loads(/batch)?|/ranks/[^/]+|/replicas/[^/]+/cycles/[^/]+)?", Long.MAX_VALUE),
            route(JOB + "/federation/(rounds|results)", Long.MAX_VALUE),
            route(JOB + "/roster/collectives/.*", 1 << 20),
            route(JOB + "/roster", 8 << 20),
            route("/api/v1/hosts/[^/]+", 16 << 20),
            route(JOB + "(/tokens)?|/api/v1/hosts/.*|/login|/logout", 256 << 10));

    static BodyLimit of(String path, long overall) {
        if (FILES.matcher(path).matches()) {
            return new BodyLimit(overall, true, true, false);
        }
        long own = ROUTES.stream()
                .filter(route -> route.getKey().matcher(path).matches())
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(ANY_OTHER_ROUTE);
        return new BodyLimit(
                Math.min(own, overall),
                overall <= own,
                false,
                CYCLE.matcher(path).matches());
    }

    Refusal refusal() {
        return Refusal.tooLarge(
                "the body is over %d bytes, counted after gunzip, which is this route's limit; send less%s",
                bytes, overall ? ", or raise ballast.limits.body-size" : "");
    }

    private static Map.Entry<Pattern, Long> route(String path, long bytes) {
        return Map.entry(Pattern.compile(path), bytes);
    }
}
