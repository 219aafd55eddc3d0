package dev.ballast.platform.waiting;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.method.support.HandlerMethodReturnValueHandler;
import org.springframework.web.method.support.HandlerMethodReturnValueHandlerComposite;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;

/** Sends the answer to a poll that need not wait at once. Spring MVC would suspend the request and dispatch it again. */
@Component
class ReadyReplies implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof RequestMappingHandlerAdapter adapter) {
            List<HandlerMethodReturnValueHandler> handlers =
                    new ArrayList<>(requireNonNull(adapter.getReturnValueHandlers()));
            handlers.add(0, new Shortcut(new HandlerMethodReturnValueHandlerComposite().addHandlers(handlers)));
            adapter.setReturnValueHandlers(handlers);
        }
        return bean;
    }

    private static final class Shortcut implements HandlerMethodReturnValueHandler {
        private final HandlerMethodReturnValueHandler usual;
        private final Map<MethodParameter, AnswerType> answerTypes = new ConcurrentHashMap<>();

        Shortcut(HandlerMethodReturnValueHandler usual) {
            this.usual = usual;
        }

        @Override
        public boolean supportsReturnType(MethodParameter type) {
            return type.getParameterType() == DeferredResult.class;
        }

        @Override
        public void handleReturnValue(
                @Nullable Object value, MethodParameter type, ModelAndViewContainer model, NativeWebRequest request)
                throws Exception {
            Object answer = value instanceof DeferredResult<?> reply ? reply.getResult() : null;
            if (answer instanceof Exception failure) {
                throw failure;
            }
            if (answer == null || answer instanceof Throwable) {
                usual.handleReturnValue(value, type, model, request);
            } else {
                usual.handleReturnValue(answer, answerTypes.computeIfAbsent(type, AnswerType::new), model, request);
            }
        }
    }

    /** The {@code T} of a route that returns {@code DeferredResult<T>}, with the route's annotations. */
    private static final class AnswerType extends MethodParameter {
        private final ResolvableType answer;

        AnswerType(MethodParameter route) {
            super(route);
            answer = ResolvableType.forMethodParameter(route).getGeneric();
        }

        @Override
        public Class<?> getParameterType() {
            return answer.toClass();
        }

        @Override
        public Type getGenericParameterType() {
            return answer.getType();
        }
    }
}
