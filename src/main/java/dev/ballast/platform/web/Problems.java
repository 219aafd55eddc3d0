package dev.ballast.platform.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.store.StoreFaults;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.validation.Validator;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.tomcat.util.http.InvalidParameterException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.TypeMismatchException;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.validation.FieldError;
import org.springframework.validation.beanvalidation.SpringValidatorAdapter;
import org.springframework.web.ErrorResponse;
import org.springframework.web.HttpMediaTypeNotSupportedException;
import org.springframework.web.bind.MethodArgumentNotValidException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.context.request.async.AsyncRequestNotUsableException;
import org.springframework.web.multipart.MultipartException;
import org.springframework.web.servlet.resource.NoResourceFoundException;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** Answers every failure with an RFC 9457 problem whose detail names the value and the cure. */
@RestControllerAdvice
public class Problems {
    private static final Logger LOG = LoggerFactory.getLogger(Problems.class);
    private static final String RETRY_SECONDS = "2";

    private final JsonMapper json;

    Problems(JsonMapper json) {
        this.json = json;
    }

    /** For filters and servlets, which Spring's exception handling does not reach. */
    public void send(Throwable failure, HttpServletResponse response) throws IOException {
        ResponseEntity<ProblemDetail> problem = toProblem(failure);
        response.setStatus(problem.getStatusCode().value());
        problem.getHeaders().toSingleValueMap().forEach(response::setHeader);
        json.writeValue(response.getOutputStream(), problem.getBody());
    }

    /** The client hung up, so there is nobody to answer. */
    @ExceptionHandler(AsyncRequestNotUsableException.class)
    void clientGone() {}

    @ExceptionHandler
    ResponseEntity<ProblemDetail> toProblem(Throwable failure) {
        Refusal refusal = asRefusal(failure);
        if (refusal != null) {
            ProblemDetail problem = detail(refusal.kind().status(), refusal.getMessage());
            refusal.facts().forEach(problem::setProperty);
            return reply(problem, HttpHeaders.EMPTY);
        }
        if (failure instanceof ErrorResponse spring) {
            return reply(spring.getBody(), spring.getHeaders());
        }
        LOG.error("A request failed", failure);
        return reply(detail(500, "Ballast failed on this request; its log has the cause"), HttpHeaders.EMPTY);
    }

    static ProblemDetail detail(int status, String detail) {
        return ProblemDetail.forStatusAndDetail(HttpStatusCode.valueOf(status), detail);
    }

    static ResponseEntity<ProblemDetail> reply(ProblemDetail problem, HttpHeaders headers) {
        ResponseEntity.BodyBuilder reply =
                ResponseEntity.status(problem.getStatus()).headers(headers);
        if (problem.getStatus() == Refusal.Kind.UNAVAILABLE.status()
                || problem.getStatus() == Refusal.Kind.TOO_MANY.status()) {
            reply.header(HttpHeaders.RETRY_AFTER, RETRY_SECONDS);
        }
        return reply.contentType(MediaType.APPLICATION_PROBLEM_JSON).body(problem);
    }

    private static @Nullable Refusal asRefusal(Throwable failure) {
        if (failure instanceof HttpMessageNotReadableException
                && failure.getCause() instanceof JacksonException fault) {
            return JsonFaults.explain(fault);
        }
        if (NestedExceptionUtils.getMostSpecificCause(failure) instanceof Refusal refusal) {
            return refusal;
        }
        if (failure instanceof HttpMessageNotReadableException) {
            return Refusal.malformed(
                    "the body is missing or cannot be read; send the JSON that /swagger-ui.html shows");
        }
        if (failure instanceof MethodArgumentNotValidException invalid) {
            return refusalOf(invalid.getFieldErrors());
        }
        if (failure instanceof TypeMismatchException wrong) {
            return Refusal.malformed(
                    "%s is '%.100s'; it must be %s",
                    wrong.getPropertyName(), wrong.getValue(), JsonFaults.describe(wrong.getRequiredType()));
        }
        if (failure instanceof HttpMediaTypeNotSupportedException wrong) {
            return new Refusal(
                    Refusal.Kind.UNSUPPORTED, "the Content-Type is %s; send application/json", wrong.getContentType());
        }
        if (failure instanceof NoResourceFoundException missing) {
            return Refusal.notFound("there is no route /%s; /swagger-ui.html lists them", missing.getResourcePath());
        }
        if (failure instanceof InvalidParameterException) {
            return Refusal.malformed(
                    "the query or form cannot be read; write name=value pairs, percent-encoded as UTF-8");
        }
        if (failure instanceof MultipartException && !(failure instanceof ErrorResponse)) {
            return Refusal.malformed("the multipart body cannot be read; check its boundary, or send application/json");
        }
        if (StoreFaults.isOutage(failure)) {
            LOG.debug("The database is away or busy", failure);
            return Refusal.unavailable("the database is away or busy; send the same request again");
        }
        if (StoreFaults.isUnfitValue(failure)) {
            LOG.warn(
                    "A value could not be stored: {}",
                    NestedExceptionUtils.getMostSpecificCause(failure).getMessage());
            return Refusal.invalid("a value is too long or too large to store, or holds a NUL character; change it");
        }
        return null;
    }

    /** Checks a value as {@code @Valid} checks a body. */
    public static void requireValid(Validator validator, Object value) {
        List<FieldError> errors =
                new SpringValidatorAdapter(validator).validateObject(value).getFieldErrors();
        if (!errors.isEmpty()) {
            throw refusalOf(errors);
        }
    }

    private static Refusal refusalOf(List<FieldError> errors) {
        return Refusal.invalid(
                "%s", errors.stream().map(Problems::describe).sorted().collect(Collectors.joining("; ")));
    }

    private static String describe(FieldError error) {
        Object value = error.getRejectedValue();
        if (value == null) {
            return error.getField() + " is required";
        }
        String rule = error.isBindingFailure() ? "is of the wrong type" : error.getDefaultMessage();
        if (value instanceof Collection<?> items) {
            return "%s has %s: %s".formatted(error.getField(), Words.count(items.size(), "item"), rule);
        }
        if (value instanceof Map<?, ?> fields) {
            return "%s has %s: %s".formatted(error.getField(), Words.count(fields.size(), "field"), rule);
        }
        if (value instanceof String text && "Size".equals(error.getCode())) {
            return "%s has %s: %s".formatted(error.getField(), Words.count(text.length(), "character"), rule);
        }
        return "%s is '%.100s', which %s"
                .formatted(error.getField(), value, requireNonNullElse(rule, "is not allowed"));
    }
}
