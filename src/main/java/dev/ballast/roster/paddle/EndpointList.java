package dev.ballast.roster.paddle;

import java.util.AbstractList;
import java.util.List;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.io.SerializedString;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;

/** Endpoints that are turned into JSON once, however many members are sent them. */
final class EndpointList extends AbstractList<String> {
    private final List<String> texts;
    private final SerializedString json;

    EndpointList(List<Endpoint> endpoints) {
        texts = endpoints.stream().map(Endpoint::toString).toList();
        // No character of an endpoint needs an escape.
        json = new SerializedString(texts.isEmpty() ? "[]" : "[\"" + String.join("\",\"", texts) + "\"]");
    }

    @Override
    public String get(int index) {
        return texts.get(index);
    }

    @Override
    public int size() {
        return texts.size();
    }

    static final class Json extends ValueSerializer<List<String>> {
        @Override
        public void serialize(List<String> list, JsonGenerator out, SerializationContext context) {
            if (list instanceof EndpointList ready) {
                out.writeRawValue(ready.json);
            } else {
                context.writeValue(out, list);
            }
        }
    }
}
