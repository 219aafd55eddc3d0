package dev.ballast.experts.web;

import dev.ballast.experts.rules.ranks.Instruction;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.http.MediaType;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.http.server.ServerHttpRequest;
import org.springframework.http.server.ServerHttpResponse;
import org.springframework.http.server.ServletServerHttpResponse;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyAdvice;

/** A held poll has a small buffer, to save memory. An instruction with layers would leave through it in hundreds of chunks. */
@ControllerAdvice(assignableTypes = RankController.class)
class LargeInstructions implements ResponseBodyAdvice<Object> {
    private static final int BUFFER_BYTES = 128 << 10;

    @Override
    public boolean supports(MethodParameter type, Class<? extends HttpMessageConverter<?>> converter) {
        return true;
    }

    @Override
    public @Nullable Object beforeBodyWrite(
            @Nullable Object body,
            MethodParameter type,
            MediaType media,
            Class<? extends HttpMessageConverter<?>> converter,
            ServerHttpRequest request,
            ServerHttpResponse response) {
        if (body instanceof Instruction told
                && !told.layers().isEmpty()
                && response instanceof ServletServerHttpResponse servlet) {
            servlet.getServletResponse().setBufferSize(BUFFER_BYTES);
        }
        return body;
    }
}
