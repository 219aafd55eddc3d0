package dev.ballast.platform.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import dev.ballast.platform.transactions.IdempotencyKeys;
import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.info.Info;
import io.swagger.v3.oas.models.media.Content;
import io.swagger.v3.oas.models.media.IntegerSchema;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.media.ObjectSchema;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.media.StringSchema;
import io.swagger.v3.oas.models.parameters.Parameter;
import io.swagger.v3.oas.models.responses.ApiResponse;
import io.swagger.v3.oas.models.servers.Server;
import java.time.Duration;
import java.util.List;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springdoc.core.customizers.OperationCustomizer;
import org.springdoc.core.utils.SpringDocUtils;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.StringUtils;
import org.springframework.web.method.HandlerMethod;

/** Adds to the OpenAPI document what all routes share: error replies, durations and the common parameters. */
@Configuration(proxyBeanMethods = false)
class ApiDocument {
    static {
        SpringDocUtils.getConfig()
                .replaceWithSchema(
                        Duration.class,
                        new StringSchema().pattern(Durations.SYNTAX).example("30s"));
    }

    @Bean
    OpenAPI openApi() {
        return new OpenAPI()
                .info(new Info().title("Ballast").version("v1").description("""
                        A control plane for distributed training and serving. A 2xx reply means committed, and every write can be retried.

                        The examples fit together. On a new server, send them from top to bottom with **Try it out**, and they take each \
                        feature from start to end. Where an operation has numbered examples, send each in turn, with the same number \
                        chosen in all of its lists."""))
                .addServersItem(new Server().url("/"));
    }

    @Bean
    OpenApiCustomizer problemSchema() {
        return api -> api.schema(
                "Problem",
                new ObjectSchema()
                        .description("An RFC 9457 problem")
                        .addProperty("status", new IntegerSchema())
                        .addProperty("title", new StringSchema())
                        .addProperty("detail", new StringSchema().description("Names the offending value and the cure"))
                        .addProperty("instance", new StringSchema()));
    }

    @Bean
    OperationCustomizer sharedParts() {
        return (operation, handler) -> {
            List<Parameter> parameters = requireNonNullElse(operation.getParameters(), List.of());
            parameters.forEach(ApiDocument::describe);
            addErrorReplies(operation, handler, parameters);
            return operation.operationId(idOf(handler));
        };
    }

    /** Generated clients name their methods by it, so a released route that moves states its old id. */
    private static String idOf(HandlerMethod handler) {
        var stated = handler.getMethodAnnotation(io.swagger.v3.oas.annotations.Operation.class);
        if (stated != null && !stated.operationId().isEmpty()) {
            return stated.operationId();
        }
        String controller = handler.getBeanType().getSimpleName().replace("Controller", "");
        return StringUtils.uncapitalize(controller)
                + StringUtils.capitalize(handler.getMethod().getName());
    }

    private static void describe(Parameter parameter) {
        switch (parameter.getName()) {
            case "job" -> parameter.description("The job's name");
            case "wait" ->
                parameter.description(
                        requireNonNullElse(parameter.getDescription(), "Hold the request for up to this long"));
            case IdempotencyKeys.HEADER ->
                parameter.description("Any unique text. A retry with the same key takes effect once");
            default -> {}
        }
    }

    private static void addErrorReplies(Operation operation, HandlerMethod handler, List<Parameter> parameters) {
        addProblem(operation, 400, "The request cannot be read");
        addProblem(operation, 422, "A value is not allowed");
        addProblem(operation, 429, "A limit is reached; retry after `Retry-After`");
        addProblem(operation, 503, "The database is away; retry after `Retry-After`");
        if (parameters.stream().anyMatch(parameter -> "path".equals(parameter.getIn()))) {
            addProblem(operation, 404, "Something that the path names does not exist");
        }
        if (operation.getRequestBody() != null) {
            addProblem(operation, 413, "The body is too large");
            addProblem(operation, 415, "The body's type or encoding is not supported");
        }
        Conflicts conflicts = handler.getMethodAnnotation(Conflicts.class);
        if (conflicts != null) {
            addProblem(operation, 409, conflicts.value());
        }
    }

    private static void addProblem(Operation operation, int status, String when) {
        Content content = new Content()
                .addMediaType("application/problem+json", new MediaType().schema(new Schema<>().$ref("Problem")));
        operation
                .getResponses()
                .addApiResponse(
                        String.valueOf(status),
                        new ApiResponse().description(when).content(content));
    }
}
