package dev.ballast.roster;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request to join.
 *
 * @param endpointSource the field or variable that the endpoint came from, for a refusal to name
 * @param indexSource likewise for the wanted index
 */
record Applicant(
        String name,
        Registration registration,
        @Nullable String incarnation,
        String endpointSource,
        String indexSource,
        List<String> warnings,
        @Nullable Launch launch) {}
