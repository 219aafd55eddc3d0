package dev.ballast.platform.web;

import io.swagger.v3.core.converter.AnnotatedType;
import io.swagger.v3.core.converter.ModelConverter;
import io.swagger.v3.core.converter.ModelConverterContext;
import io.swagger.v3.core.util.Json;
import io.swagger.v3.oas.models.Components;
import io.swagger.v3.oas.models.media.JsonSchema;
import io.swagger.v3.oas.models.media.Schema;
import java.lang.reflect.RecordComponent;
import java.util.Iterator;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Marks as nullable, in the OpenAPI document, the record components that JSpecify does. Generated clients need it. */
@Component
class NullableFields implements ModelConverter {
    @Override
    public @Nullable Schema<?> resolve(
            AnnotatedType type, ModelConverterContext context, Iterator<ModelConverter> chain) {
        Schema<?> resolved = chain.hasNext() ? chain.next().resolve(type, context, chain) : null;
        if (resolved == null || type.getType() == null) {
            return resolved;
        }
        Class<?> raw = Json.mapper().constructType(type.getType()).getRawClass();
        Schema<?> model = resolved.get$ref() == null
                ? resolved
                : context.getDefinedModels()
                        .get(resolved.get$ref().substring(Components.COMPONENTS_SCHEMAS_REF.length()));
        if (raw.isRecord() && model != null && model.getProperties() != null) {
            for (RecordComponent component : raw.getRecordComponents()) {
                if (component.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
                    model.getProperties().computeIfPresent(component.getName(), (name, schema) -> orNull(schema));
                }
            }
        }
        return resolved;
    }

    private static Schema<?> orNull(Schema<?> schema) {
        if (schema.get$ref() != null) {
            return new JsonSchema()
                    .description(schema.getDescription())
                    .addAnyOfItem(new JsonSchema().$ref(schema.get$ref()))
                    .addAnyOfItem(new JsonSchema().types(Set.of("null")));
        }
        if (schema.getTypes() != null && !schema.getTypes().contains("null")) {
            // A copy, as schemas such as that of a duration are shared with fields that cannot be null.
            Schema<?> copy = io.swagger.v3.core.util.AnnotationsUtils.clone(schema, true);
            copy.addType("null");
            if (copy.getEnum() != null) {
                copy.addEnumItemObject(null);
            }
            return copy;
        }
        return schema;
    }
}
