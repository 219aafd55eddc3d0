package dev.ballast.platform.security;

import static org.springframework.http.HttpMethod.DELETE;
import static org.springframework.http.HttpMethod.POST;
import static org.springframework.http.HttpMethod.PUT;

import java.util.List;
import org.springframework.http.HttpMethod;

/**
 * What a job's token may change in its job: the calls that the job's own programs make. Every other write is an
 * operator's order, so a new route is closed to the token until it is listed here. A listed route that can lift an order
 * guards that case with {@link Caller#requireOperator}.
 */
final class JobRoutes {
    /** @param path under the job's own */
    record Route(HttpMethod method, String path) {}

    static final List<Route> WRITES = List.of(
            new Route(PUT, ""),
            new Route(PUT, "/experts"),
            new Route(POST, "/experts/loads"),
            new Route(POST, "/experts/loads/batch"),
            new Route(POST, "/experts/loads/files"),
            new Route(POST, "/experts/routing"),
            new Route(DELETE, "/experts/routing"),
            new Route(PUT, "/experts/ranks/*"),
            new Route(POST, "/experts/rearrangements"),
            new Route(POST, "/experts/rearrangements/*/acks"),
            new Route(PUT, "/experts/replicas/*/start"),
            new Route(PUT, "/experts/replicas/*/cycles/*"),
            new Route(DELETE, "/experts/replicas/*"),
            new Route(POST, "/experts/fastdeploy/clear"),
            new Route(POST, "/experts/fastdeploy/switch"),
            new Route(PUT, "/roster"),
            new Route(POST, "/roster/regroup"),
            new Route(POST, "/roster/close"),
            new Route(PUT, "/roster/members/*"),
            new Route(DELETE, "/roster/members/*"),
            new Route(POST, "/roster/members/*/heartbeat"),
            new Route(POST, "/roster/members/*/failures"),
            new Route(POST, "/roster/members/*/preemption"),
            new Route(POST, "/roster/members/*/drain"),
            new Route(POST, "/roster/members/*/checks"),
            new Route(POST, "/roster/members/*/stacks"),
            new Route(PUT, "/roster/collectives/*/members/*"),
            new Route(PUT, "/federation"),
            new Route(PUT, "/federation/aggregation"),
            new Route(POST, "/federation/finish"),
            new Route(POST, "/federation/resume"),
            new Route(POST, "/federation/results"),
            new Route(POST, "/federation/rounds"),
            new Route(POST, "/federation/rounds/*/close"),
            new Route(PUT, "/federation/rounds/*/evaluation"),
            new Route(PUT, "/federation/rounds/*/model"),
            new Route(PUT, "/federation/clients/*"),
            new Route(POST, "/federation/clients/*/heartbeat"),
            new Route(POST, "/federation/clients/*/results"),
            new Route(POST, "/federation/clients/*/leave"));

    private JobRoutes() {}
}
