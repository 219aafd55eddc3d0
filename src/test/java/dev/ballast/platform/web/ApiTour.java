package dev.ballast.platform.web;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.PathItem;
import io.swagger.v3.oas.models.examples.Example;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.parameters.Parameter;
import io.swagger.v3.oas.models.tags.Tag;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springframework.core.io.ClassPathResource;
import org.springframework.stereotype.Component;
import org.springframework.web.util.UriComponents;
import org.springframework.web.util.UriComponentsBuilder;
import org.springframework.web.util.UriTemplate;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Gives the OpenAPI document its groups, its order and its examples, all from the requests in api-tour.yml. */
@Component
class ApiTour implements OpenApiCustomizer {
    /** An operation's place. OpenAPI has no field for it, since it lists operations by path. */
    static final String ORDER = "x-order";

    private static final String FILE = "api-tour.yml";

    record Group(String name, String description, List<Request> requests) {}

    /** {@code send} is a method and an address under /api/v1. The title tells a route's requests apart. */
    record Request(
            String send, @Nullable String title, @Nullable Object body) {
        PathItem.HttpMethod method() {
            return PathItem.HttpMethod.valueOf(send.substring(0, send.indexOf(' ')));
        }

        UriComponents address() {
            return UriComponentsBuilder.fromUriString("/api/v1" + send.substring(send.indexOf(' ') + 1))
                    .build();
        }

        String path() {
            return requireNonNullElse(address().getPath(), "");
        }
    }

    private record Route(String template, Operation operation) {
        @Nullable
        Object valueOf(Parameter parameter, Request request) {
            String text = "path".equals(parameter.getIn())
                    ? new UriTemplate(template).match(request.path()).get(parameter.getName())
                    : request.address().getQueryParams().getFirst(parameter.getName());
            return text != null && text.matches("\\d+") ? Long.valueOf(text) : text;
        }
    }

    @Override
    public void customise(OpenAPI api) {
        List<Group> groups = read();
        api.tags(groups.stream()
                .map(group -> new Tag().name(group.name()).description(group.description()))
                .toList());
        int place = 0;
        for (Group group : groups) {
            Map<Route, List<Request>> byRoute = group.requests().stream()
                    .collect(groupingBy(request -> routeOf(request, api), LinkedHashMap::new, toList()));
            for (Map.Entry<Route, List<Request>> entry : byRoute.entrySet()) {
                entry.getKey().operation().tags(List.of(group.name())).addExtension(ORDER, ++place);
                addExamples(entry.getKey(), entry.getValue());
            }
        }
    }

    private static List<Group> read() {
        try (InputStream file = new ClassPathResource(FILE).getInputStream()) {
            JsonMapper strict = JsonMapper.builder()
                    .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .build();
            return List.of(strict.convertValue(new Yaml().load(file), Group[].class));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static Route routeOf(Request request, OpenAPI api) {
        for (Map.Entry<String, PathItem> path : api.getPaths().entrySet()) {
            Operation operation = path.getValue().readOperationsMap().get(request.method());
            if (operation != null && new UriTemplate(path.getKey()).matches(request.path())) {
                return new Route(path.getKey(), operation);
            }
        }
        throw new IllegalStateException("%s sends '%s', which fits no route".formatted(FILE, request.send()));
    }

    private static void addExamples(Route route, List<Request> requests) {
        for (Parameter parameter : requireNonNullElse(route.operation().getParameters(), List.<Parameter>of())) {
            offer(requests, request -> route.valueOf(parameter, request), parameter::setExample, parameter::addExample);
        }
        if (route.operation().getRequestBody() != null) {
            MediaType json = requireNonNull(
                    route.operation().getRequestBody().getContent().get("application/json"),
                    () -> route.template() + " needs a JSON body for its example");
            offer(requests, Request::body, json::setExample, json::addExamples);
        }
    }

    /** One example where all the requests agree, and otherwise a numbered list. */
    private static void offer(
            List<Request> requests,
            Function<Request, @Nullable Object> part,
            Consumer<Object> single,
            BiConsumer<String, Example> numbered) {
        Object first = part.apply(requests.get(0));
        if (requests.stream().map(part).distinct().count() > 1) {
            for (int number = 1; number <= requests.size(); number++) {
                Request request = requests.get(number - 1);
                numbered.accept(
                        String.valueOf(number),
                        new Example().summary(number + ". " + request.title()).value(part.apply(request)));
            }
        } else if (first != null) {
            single.accept(first);
        }
    }
}
