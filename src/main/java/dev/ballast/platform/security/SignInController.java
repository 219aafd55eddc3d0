package dev.ballast.platform.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.swagger.v3.oas.annotations.Hidden;
import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
import java.net.URLEncoder;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Trades the operator's or the read-only token for the console's cookie. The console renders the form. */
@Hidden
@RestController
class SignInController {
    static final String PAGE = "/login";

    /** The only pages that a sign-in leads back to, so that no link can make it lead to another site. */
    private static final Pattern CONSOLE_PAGE = Pattern.compile("/(console/|\\?)[\\w./:@%?&=+-]{1,500}$");

    private final SecurityProperties settings;
    private final Tokens tokens;
    private final SignIns signIns;

    SignInController(SecurityProperties settings, Tokens tokens, SignIns signIns) {
        this.settings = settings;
        this.tokens = tokens;
        this.signIns = signIns;
    }

    /** The sign-in page, which remembers the page that was asked for. */
    static String pageFor(@Nullable String asked, boolean expired) {
        Matcher page = CONSOLE_PAGE.matcher(requireNonNullElse(asked, "").replaceFirst("#.*", ""));
        return page.find()
                ? PAGE + "?next=" + URLEncoder.encode(page.group(), UTF_8) + (expired ? "&expired" : "")
                : PAGE + (expired ? "?expired" : "");
    }

    @PostMapping(PAGE)
    ResponseEntity<Void> signIn(
            @RequestParam(defaultValue = "") String token,
            @RequestParam(defaultValue = "") String next,
            HttpServletRequest request) {
        boolean returns = CONSOLE_PAGE.matcher(next).matches() && !next.matches(".*%(?!\\p{XDigit}{2}).*");
        String typed = token.strip();
        if (tokens.configured(typed).isEmpty()) {
            return seeOther(
                            settings.isOpen()
                                    ? "/"
                                    : PAGE + "?failed" + (returns ? "&next=" + URLEncoder.encode(next, UTF_8) : ""))
                    .build();
        }
        return seeOther(returns ? next : "/")
                .header(HttpHeaders.SET_COOKIE, signIns.begin(typed, request).toString())
                .build();
    }

    @PostMapping("/logout")
    ResponseEntity<Void> signOut(HttpServletRequest request) {
        return seeOther(settings.isOpen() ? "/" : PAGE)
                .header(HttpHeaders.SET_COOKIE, signIns.end(request).toString())
                .build();
    }

    private static ResponseEntity.BodyBuilder seeOther(String path) {
        return ResponseEntity.status(HttpStatus.SEE_OTHER).location(URI.create(path));
    }
}
