package dev.ballast.console;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.security.Caller;
import jakarta.servlet.http.HttpServletRequest;
import java.time.Clock;
import java.util.Map;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpStatusCode;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.method.annotation.MethodArgumentTypeMismatchException;
import org.springframework.web.servlet.ModelAndView;

/** What all pages share: their helpers, and a page for a refusal. */
@ControllerAdvice(basePackageClasses = EveryPage.class)
@Order(Ordered.HIGHEST_PRECEDENCE)
class EveryPage {
    private final Clock clock;
    private final boolean demo;

    EveryPage(Clock clock, Environment settings) {
        this.clock = clock;
        this.demo = settings.getProperty("ballast.demo", Boolean.class, false);
    }

    @ModelAttribute
    void share(Model model, HttpServletRequest request) {
        model.addAllAttributes(shared(request));
    }

    /** A button or a refresh shows the message in the page that it came from. */
    @ExceptionHandler
    ModelAndView refused(Refusal refusal, HttpServletRequest request) {
        String view = request.getHeader("HX-Request") == null ? "refused" : "refused :: message";
        return new ModelAndView(
                        view,
                        shared(request),
                        HttpStatusCode.valueOf(refusal.kind().status()))
                .addObject("holds", refusal.facts().get("holds"))
                .addObject(
                        "message",
                        refusal.kind() == Refusal.Kind.NOT_FOUND
                                ? refusal.getMessage()
                                        .replaceFirst("; (declare it with PUT|GET) .*", ". It may have been deleted.")
                                : refusal.getMessage());
    }

    @ExceptionHandler
    ModelAndView unreadable(MethodArgumentTypeMismatchException fault, HttpServletRequest request) {
        return refused(
                Refusal.invalid(
                        "this page's address has %s=%.40s, which is not a valid value",
                        fault.getName(), fault.getValue()),
                request);
    }

    private Map<String, Object> shared(HttpServletRequest request) {
        return Map.of(
                "show",
                new Show(clock.instant()),
                "links",
                new Links(request),
                "demo",
                demo,
                "mayWrite",
                Caller.mayWrite(),
                "signedIn",
                Caller.hasToken() && !request.getServletPath().equals("/login"));
    }
}
