package dev.ballast.platform.admission;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.security.Caller;
import dev.ballast.platform.security.Callers;
import dev.ballast.platform.store.StoreFaults;
import jakarta.servlet.http.HttpServletRequest;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Sorts requests into the lanes that share the server. Only an operator's path chooses its lane: a job's token has its
 * job's few lanes whatever it calls, and all who have no token share one.
 */
final class Lanes {
    /** They get no room for a body, and few places in the queue. */
    static final String NO_TOKEN = "no token";

    /** Their token is yet to be looked up, and then they move to another lane. */
    static final String NEW_TOKEN = "new token";

    /** Keeps a request's lane for the dispatch that answers its long poll. */
    private static final String CHOSEN = Lanes.class.getName();

    /** A job's feature, or else the first part of the path that tells routes apart. */
    private static final Pattern PLACE =
            Pattern.compile("(?:/api/v1|/console)?(?:/jobs/[^/]+(/experts|/roster|/federation)?|/[^/]*)");

    private final Callers callers;

    Lanes(Callers callers) {
        this.callers = callers;
    }

    /** Needs no database. */
    String of(HttpServletRequest request) {
        if (request.getAttribute(CHOSEN) instanceof String lane) {
            return lane;
        }
        return callers.recall(request)
                .map(caller -> choose(caller, request))
                .orElseGet(() -> callers.carriesToken(request) ? NEW_TOKEN : NO_TOKEN);
    }

    String lookUp(HttpServletRequest request) {
        try {
            return callers.identify(request)
                    .map(caller -> choose(caller, request))
                    .orElse(NO_TOKEN);
        } catch (RuntimeException failure) {
            if (!StoreFaults.isOutage(failure)) {
                throw failure;
            }
            // The check of access meets the outage too, and answers 503.
            return NO_TOKEN;
        }
    }

    /** Reads and heartbeats take no lock, so they do not queue behind writes that wait for one. */
    private static String choose(Caller caller, HttpServletRequest request) {
        String path = request.getServletPath();
        boolean lockFree = request.getMethod().equals("GET") || path.endsWith("/heartbeat");
        Matcher place = PLACE.matcher(path);
        String lane = lockFree ? "read " : "write ";
        if (place.lookingAt()) {
            lane += caller.isOperator() ? place.group() : caller + requireNonNullElse(place.group(1), "");
        }
        request.setAttribute(CHOSEN, lane);
        return lane;
    }
}
