package dev.ballast.experts.web;

import dev.ballast.experts.formats.input.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Type;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpInputMessage;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.servlet.mvc.method.annotation.RequestBodyAdviceAdapter;

/** A job's declaration is strict JSON, but the config.json in it is as Python wrote it, with Infinity and NaN. */
@ControllerAdvice(assignableTypes = ExpertsController.class)
class EmbeddedModels extends RequestBodyAdviceAdapter {
    private record Body(HttpHeaders headers, byte[] content) implements HttpInputMessage {
        @Override
        public HttpHeaders getHeaders() {
            return headers;
        }

        @Override
        public InputStream getBody() {
            return new ByteArrayInputStream(content);
        }
    }

    @Override
    public boolean supports(
            MethodParameter parameter, Type target, Class<? extends HttpMessageConverter<?>> converter) {
        return true;
    }

    @Override
    public HttpInputMessage beforeBodyRead(
            HttpInputMessage message,
            MethodParameter parameter,
            Type target,
            Class<? extends HttpMessageConverter<?>> converter)
            throws IOException {
        return new Body(
                message.getHeaders(), Json.withoutNonFinite(message.getBody().readAllBytes(), "model"));
    }
}
