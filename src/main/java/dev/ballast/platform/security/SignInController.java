package dev.ballast.platform.security;

import io.swagger.v3.oas.annotations.Hidden;
import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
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

    private final SecurityProperties settings;
    private final Tokens tokens;
    private final SignInCookie cookie;

    SignInController(SecurityProperties settings, Tokens tokens, SignInCookie cookie) {
        this.settings = settings;
        this.tokens = tokens;
        this.cookie = cookie;
    }

    @PostMapping(PAGE)
    ResponseEntity<Void> signIn(@RequestParam(defaultValue = "") String token, HttpServletRequest request) {
        String typed = token.strip();
        if (tokens.configured(typed).isEmpty()) {
            return seeOther(settings.isOpen() ? "/" : PAGE + "?failed").build();
        }
        return seeOther("/")
                .header(
                        HttpHeaders.SET_COOKIE,
                        cookie.issue(typed, request.isSecure()).toString())
                .build();
    }

    @PostMapping("/logout")
    ResponseEntity<Void> signOut(HttpServletRequest request) {
        return seeOther(settings.isOpen() ? "/" : PAGE)
                .header(HttpHeaders.SET_COOKIE, cookie.clear(request.isSecure()).toString())
                .build();
    }

    private static ResponseEntity.BodyBuilder seeOther(String path) {
        return ResponseEntity.status(HttpStatus.SEE_OTHER).location(URI.create(path));
    }
}
