package dev.ballast.federation.web;

import dev.ballast.federation.rules.FederationSettings;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Lays a request over the settings that a job already has. */
final class Redeclaration {
    /** Leaving one of these out must not let a job run for ever, or train on old models. */
    private static final Set<String> KEPT_BY_PUT = Set.of(
            "rounds", "targetLoss", "targetAccuracy", "targetSource", "awaitModel", "modelDeadline", "initialModel");

    private static final String AUTOMATIC = "automatic";
    private static final JsonMapper JSON = JsonMapper.shared();

    private Redeclaration() {}

    static FederationSettings put(FederationSettings before, FederationRequest request) {
        return overlay(before, named(before).retain(KEPT_BY_PUT), request);
    }

    /** A setting that is among {@code given} but null in the request gets its default. */
    static FederationSettings patch(FederationSettings before, FederationRequest request, Collection<String> given) {
        return overlay(before, named(before).remove(given), request);
    }

    /** The names of the settings whose values differ. */
    static List<String> changes(FederationSettings before, FederationSettings after) {
        JsonNode earlier = JSON.valueToTree(before);
        return JSON.<ObjectNode>valueToTree(after)
                .propertyStream()
                .filter(setting -> !setting.getValue().equals(earlier.get(setting.getKey())))
                .map(Map.Entry::getKey)
                .filter(name -> !name.equals(AUTOMATIC))
                .sorted()
                .toList();
    }

    private static ObjectNode named(FederationSettings settings) {
        return JSON.<ObjectNode>valueToTree(settings).without(AUTOMATIC).remove(settings.automatic());
    }

    private static FederationSettings overlay(FederationSettings before, ObjectNode kept, FederationRequest request) {
        kept.setAll(JSON.<ObjectNode>valueToTree(request).removeNulls());
        return JSON.treeToValue(kept, FederationRequest.class).withDefaults().succeeding(before);
    }
}
