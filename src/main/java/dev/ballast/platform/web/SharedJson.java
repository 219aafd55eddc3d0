package dev.ballast.platform.web;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.io.SerializedString;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.json.JsonMapper;

/**
 * Writes a large value that thousands of replies share, such as a job's endpoints, by turning it into JSON once. The
 * value must never change.
 */
public final class SharedJson extends ValueSerializer<Object> {
    private static final int SHORT_TEXT = 4096;
    private static final JsonMapper JSON = new JsonMapper();

    /** By identity, for as long as the value is in use. */
    private static final LoadingCache<Object, SerializedString> WRITTEN = Caffeine.newBuilder()
            .weakKeys()
            .executor(Runnable::run)
            .build(value -> new SerializedString(JSON.writeValueAsString(value)));

    @Override
    public void serialize(Object value, JsonGenerator out, SerializationContext context) {
        if (value instanceof String text && text.length() < SHORT_TEXT) {
            out.writeString(text);
        } else {
            out.writeRawValue(WRITTEN.get(value));
        }
    }
}
