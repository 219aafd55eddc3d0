package dev.ballast.platform.web;

import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.media.Content;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.responses.ApiResponse;
import io.swagger.v3.oas.models.security.SecurityRequirement;
import io.swagger.v3.oas.models.security.SecurityScheme;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springframework.stereotype.Component;

/** Adds the token to the OpenAPI document, which gives Swagger UI its Authorize button. */
@Component
class TokenDocument implements OpenApiCustomizer {
    private static final String SCHEME = "token";

    @Override
    public void customise(OpenAPI api) {
        api.schemaRequirement(
                        SCHEME,
                        new SecurityScheme()
                                .type(SecurityScheme.Type.HTTP)
                                .scheme("bearer")
                                .description(
                                        "The operator token, the read-only token or a job's token. A server with no token set needs none."))
                .addSecurityItem(new SecurityRequirement().addList(SCHEME));
        api.getPaths().values().stream()
                .flatMap(path -> path.readOperations().stream())
                .forEach(operation -> operation
                        .getResponses()
                        .addApiResponse("401", problem("The token is missing, unknown or revoked"))
                        .addApiResponse("403", problem("The token may not do this")));
    }

    private static ApiResponse problem(String when) {
        MediaType body = new MediaType().schema(new Schema<>().$ref("Problem"));
        return new ApiResponse()
                .description(when)
                .content(new Content().addMediaType("application/problem+json", body));
    }
}
