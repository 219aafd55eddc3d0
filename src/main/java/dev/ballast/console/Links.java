package dev.ballast.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import jakarta.servlet.http.HttpServletRequest;
import java.net.URLEncoder;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Links to the present page with one parameter changed, so that paging one list keeps the search and the other lists. */
public final class Links {
    private final String path;
    private final Map<String, String> parameters = new TreeMap<>();

    Links(HttpServletRequest request) {
        path = request.getRequestURI();
        request.getParameterMap().forEach((name, values) -> parameters.put(name, values[0]));
    }

    public boolean has(String name) {
        return !parameters.getOrDefault(name, "").isEmpty();
    }

    /** A null value leaves the parameter out. */
    public String with(String name, @Nullable Object value) {
        Map<String, String> changed = new TreeMap<>(parameters);
        changed.put(name, value == null ? "" : value.toString());
        String query = changed.entrySet().stream()
                .filter(each -> !each.getValue().isEmpty())
                .map(each -> URLEncoder.encode(each.getKey(), UTF_8) + "=" + URLEncoder.encode(each.getValue(), UTF_8))
                .collect(joining("&"));
        return query.isEmpty() ? path : path + "?" + query;
    }
}
