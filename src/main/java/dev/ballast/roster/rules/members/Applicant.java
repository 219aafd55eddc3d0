package dev.ballast.roster.rules.members;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request to join.
 *
 * @param endpointSource the field or variable that the endpoint came from, for a refusal to name
 * @param indexSource likewise for the wanted index
 * @param confirms whether it takes part in roll calls
 * @param special its protocol, unless that is the usual one
 */
public record Applicant(
        String name,
        Registration registration,
        @Nullable String incarnation,
        String endpointSource,
        String indexSource,
        List<String> warnings,
        boolean confirms,
        @Nullable Protocol special) {
    public Protocol protocol() {
        return requireNonNullElse(special, Protocol.USUAL);
    }
}
