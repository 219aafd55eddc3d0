package dev.ballast.platform.store;

import jakarta.persistence.AttributeConverter;
import org.hibernate.annotations.Immutable;
import org.jspecify.annotations.Nullable;

/** Maps a record to a JSON column of an entity. A subclass names the record. */
@Immutable
public abstract class DocumentColumn<T> implements AttributeConverter<T, String> {
    private final Class<T> type;

    protected DocumentColumn(Class<T> type) {
        this.type = type;
    }

    @Override
    public @Nullable String convertToDatabaseColumn(@Nullable T value) {
        return value == null ? null : Documents.write(value);
    }

    @Override
    public @Nullable T convertToEntityAttribute(@Nullable String json) {
        return json == null ? null : Documents.read(json, type);
    }
}
