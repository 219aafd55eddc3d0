package dev.ballast.platform.admission;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.platform.Refusal;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.util.StringUtils;

/** A request whose form has arrived already. Tomcat would read a form itself, and hold a thread while it waits. */
final class Form extends HttpServletRequestWrapper {
    private static final int LARGEST_BYTES = 8192;

    private @Nullable Map<String, String[]> parameters;

    Form(HttpServletRequest admitted) {
        super(admitted);
    }

    /** Only the console has forms. On the API, that content type is curl's default for any body. */
    static boolean isIn(HttpServletRequest request) {
        return !request.getServletPath().startsWith("/api/")
                && StringUtils.startsWithIgnoreCase(
                        request.getContentType(), MediaType.APPLICATION_FORM_URLENCODED_VALUE)
                && request.getHeader(HttpHeaders.CONTENT_ENCODING) == null
                && request.getContentLengthLong() > 0
                && request.getContentLengthLong() <= LARGEST_BYTES;
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        if (parameters == null) {
            Map<String, String[]> all = new LinkedHashMap<>(super.getParameterMap());
            fields().forEach((name, values) -> all.put(name, values.toArray(String[]::new)));
            parameters = all;
        }
        return parameters;
    }

    @Override
    public String @Nullable [] getParameterValues(String name) {
        return getParameterMap().get(name);
    }

    @Override
    public @Nullable String getParameter(String name) {
        String[] values = getParameterValues(name);
        return values == null ? null : values[0];
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(getParameterMap().keySet());
    }

    private MultiValueMap<String, String> fields() {
        MultiValueMap<String, String> fields = new LinkedMultiValueMap<>();
        try {
            String text = new String(getInputStream().readAllBytes(), UTF_8);
            for (String pair : StringUtils.tokenizeToStringArray(text, "&")) {
                String[] parts = pair.split("=", 2);
                fields.add(
                        URLDecoder.decode(parts[0], UTF_8), parts.length < 2 ? "" : URLDecoder.decode(parts[1], UTF_8));
            }
        } catch (IOException | IllegalArgumentException unreadable) {
            throw Refusal.malformed("the form cannot be read; write name=value pairs, percent-encoded as UTF-8");
        }
        return fields;
    }
}
