package dev.ballast.experts.web;

import dev.ballast.experts.formats.input.Counts;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;

/** Lets negative values through, because whether they are allowed depends on a field that may come later. */
public final class CountsReader extends ValueDeserializer<long[][]> {
    @Override
    public long[][] deserialize(JsonParser in, DeserializationContext context) {
        return Counts.read(in, "counts", true);
    }
}
