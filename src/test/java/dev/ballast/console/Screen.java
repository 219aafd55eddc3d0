package dev.ballast.console;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Dialog;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A real Chromium, which notes script errors, blocked content and requests to anywhere else. */
final class Screen implements AutoCloseable {
    private static final double PATIENCE_MILLIS = 120_000;

    final Page page;
    final List<String> faults = new CopyOnWriteArrayList<>();

    private final Playwright playwright = Playwright.create();
    private final String base;

    Screen(String base) {
        this.base = base;
        Path chromium = Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(folder -> Path.of(folder, "chromium"))
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow(() -> new AssertionError("chromium is not on PATH"));
        Browser browser = playwright
                .chromium()
                .launch(new BrowserType.LaunchOptions()
                        .setExecutablePath(chromium)
                        .setArgs(List.of("--disable-gpu", "--disable-quic")));
        page = browser.newPage(
                new Browser.NewPageOptions().setViewportSize(1280, 720).setLocale("en-US"));
        page.setDefaultTimeout(PATIENCE_MILLIS);
        PlaywrightAssertions.setDefaultAssertionTimeout(PATIENCE_MILLIS);
        page.onDialog(Dialog::accept);
        page.onPageError(faults::add);
        page.onConsoleMessage(message -> note(message.text().contains("Content Security Policy"), message.text()));
        page.onRequest(request ->
                note(request.url().startsWith("http") && !request.url().startsWith(base), request.url()));
        page.onResponse(response -> note(response.status() == 500, response.url()));
    }

    void open(String path) {
        page.navigate(base + path);
    }

    void sees(String selector, String text) {
        PlaywrightAssertions.assertThat(page.locator(selector).first()).containsText(text);
    }

    /** Waits until a part of the page has changed by itself. */
    void seesMovement(String selector) {
        PlaywrightAssertions.assertThat(page.locator(selector))
                .not()
                .hasText(page.locator(selector).textContent());
    }

    /** For a person to look at, in target/screenshots. */
    void photograph(String name) {
        page.screenshot(new Page.ScreenshotOptions()
                .setFullPage(true)
                .setPath(Path.of("target", "screenshots", name + ".png")));
    }

    private void note(boolean fault, String what) {
        if (fault) {
            faults.add(what);
        }
    }

    @Override
    public void close() {
        playwright.close();
    }
}
