package dev.ballast.experts.offline;

import dev.ballast.experts.formats.input.Json;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** Records by their components' names. Jackson's mapper does this too, but loads slower than a plan is made. */
final class Records {
    private Records() {}

    static void eachComponent(Record record, BiConsumer<String, @Nullable Object> component) {
        for (RecordComponent each : record.getClass().getRecordComponents()) {
            try {
                component.accept(each.getName(), each.getAccessor().invoke(record));
            } catch (ReflectiveOperationException notPublic) {
                throw new IllegalStateException(notPublic);
            }
        }
    }

    static byte[] json(Record record) {
        return Json.object(out -> writeFields(out, record));
    }

    private static void writeFields(JsonGenerator out, Record record) {
        eachComponent(record, (name, value) -> write(out.writeName(name), value));
    }

    private static void write(JsonGenerator out, @Nullable Object value) {
        if (value == null) {
            out.writeNull();
        } else if (value instanceof Number number) {
            out.writeNumber(number.toString());
        } else if (value instanceof int[] row) {
            out.writeArray(row, 0, row.length);
        } else if (value instanceof Object[] array) {
            write(out, Arrays.asList(array));
        } else if (value instanceof List<?> items) {
            out.writeStartArray();
            items.forEach(item -> write(out, item));
            out.writeEndArray();
        } else if (value instanceof Record record) {
            writeFields(out.writeStartObject(), record);
            out.writeEndObject();
        } else {
            out.writeString(value.toString());
        }
    }
}
