package dev.ballast.platform.web;

import jakarta.validation.Validator;
import org.springframework.stereotype.Component;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Reads a body that came as a tree, as one must where null and a missing field mean different things. */
@Component
public class Requests {
    private final JsonMapper json;
    private final Validator validator;

    Requests(JsonMapper json, Validator validator) {
        this.json = json;
        this.validator = validator;
    }

    /** It refuses what Spring would refuse in a typed body, and in the same words. */
    public <T> T read(ObjectNode fields, Class<T> type) {
        T request;
        try {
            request = json.treeToValue(fields, type);
        } catch (JacksonException fault) {
            throw JsonFaults.explain(fault);
        }
        Problems.requireValid(validator, request);
        return request;
    }
}
