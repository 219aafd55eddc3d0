package dev.ballast.roster;

import tools.jackson.core.JsonGenerator;
import tools.jackson.core.io.SerializedString;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;

/** Writes a variable's value. A long list of endpoints is the same for thousands of members, and is escaped once. */
final class SharedText extends ValueSerializer<String> {
    private static final int WORTH_KEEPING = 4096;

    private volatile SerializedString last = new SerializedString("");

    @Override
    public void serialize(String text, JsonGenerator out, SerializationContext context) {
        if (text.length() < WORTH_KEEPING) {
            out.writeString(text);
            return;
        }
        SerializedString escaped = last;
        if (!escaped.getValue().equals(text)) {
            escaped = new SerializedString(text);
            last = escaped;
        }
        out.writeString(escaped);
    }
}
