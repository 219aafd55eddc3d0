package dev.ballast.platform.store;

import java.util.List;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;

/** Turns records into JSON text for a column, and back. Fields that a stored document lacks read as null or zero, so a record's field names are stored format. */
public final class Documents {
    private static final JsonMapper MAPPER = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
            .build();

    private Documents() {}

    public static String write(Object value) {
        return MAPPER.writeValueAsString(value);
    }

    public static <T> T read(String json, Class<T> type) {
        return MAPPER.readValue(json, type);
    }

    /** For a record with a field of an interface type. */
    public static <I> ObjectReader reader(Class<?> type, Class<I> field, Class<? extends I> implementation) {
        return MAPPER.rebuild()
                .addModule(new SimpleModule().addAbstractTypeMapping(field, implementation))
                .build()
                .readerFor(type);
    }

    public static <T> List<T> readList(String json, Class<T> element) {
        return MAPPER.readValue(json, MAPPER.getTypeFactory().constructCollectionType(List.class, element));
    }
}
