package dev.ballast.console;

import com.google.gson.Gson;
import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.CDPSession;
import com.microsoft.playwright.Dialog;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import com.microsoft.playwright.options.BoundingBox;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A real Chromium, which notes script errors, blocked content and requests to anywhere else. */
final class Screen implements AutoCloseable {
    private static final double PATIENCE_MILLIS = 120_000;
    private static final int WIDTH = 1280;
    private static final int PHONE_WIDTH = 390;
    private static final int HEIGHT = 720;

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
                new Browser.NewPageOptions().setViewportSize(WIDTH, HEIGHT).setLocale("en-US"));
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

    /** Returns once the page takes input, as the text may be there before its scripts, or just before a button leads on. */
    void sees(String selector, String text) {
        PlaywrightAssertions.assertThat(page.locator(selector).first()).containsText(text);
        awaitReady();
    }

    void click(String selector) {
        awaitReady();
        page.locator(selector).click();
    }

    private void awaitReady() {
        seesNo(".htmx-request:not(#refresh)");
        page.waitForLoadState();
    }

    /** Waits until a part of the page has changed by itself. */
    void seesMovement(String selector) {
        PlaywrightAssertions.assertThat(page.locator(selector))
                .not()
                .hasText(page.locator(selector).textContent());
    }

    /** From now on the page's refreshes fail, as in an outage. Its buttons still work. */
    void holdRefreshes() {
        page.route("**/console/**", route -> {
            if ("refresh".equals(route.request().headers().get("hx-trigger"))) {
                route.abort();
            } else {
                route.resume();
            }
        });
    }

    void seesNo(String selector) {
        PlaywrightAssertions.assertThat(page.locator(selector)).hasCount(0);
    }

    /** Drags files or folders onto an element, as from a file manager. */
    void drop(String selector, Path... paths) {
        page.locator(selector).scrollIntoViewIfNeeded();
        BoundingBox box = page.locator(selector).boundingBox();
        List<String> files = Stream.of(paths).map(Path::toString).toList();
        Map<String, ?> data = Map.of("items", List.of(), "files", files, "dragOperationsMask", 1);
        CDPSession browser = page.context().newCDPSession(page);
        for (String type : List.of("dragEnter", "dragOver", "drop")) {
            Map<String, ?> event = Map.of("type", type, "x", box.x + 9, "y", box.y + 9, "data", data);
            browser.send("Input.dispatchDragEvent", new Gson().toJsonTree(event).getAsJsonObject());
        }
        browser.detach();
    }

    /** On a phone nothing may run off its side. With -Dballast.screenshots, both views are left in target/screenshots. */
    void photograph(String name) {
        screenshot(name);
        page.setViewportSize(PHONE_WIDTH, HEIGHT);
        screenshot(name + "-phone");
        Object tooWide = page.evaluate("""
                [...document.querySelectorAll('html, .card, .scrolls')]
                    .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.id || part.tagName).join()""");
        note(!"".equals(tooWide), name + " is too wide for a phone: " + tooWide);
        page.setViewportSize(WIDTH, HEIGHT);
    }

    private void screenshot(String name) {
        if (Boolean.getBoolean("ballast.screenshots")) {
            page.screenshot(new Page.ScreenshotOptions()
                    .setFullPage(true)
                    .setPath(Path.of("target", "screenshots", name + ".png")));
        } else {
            // Two frames, in which the charts are drawn again for the new width.
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
        }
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
