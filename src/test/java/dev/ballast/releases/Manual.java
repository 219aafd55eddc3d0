package dev.ballast.releases;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The README and the pages of docs/. */
record Manual(Map<Path, String> pages) {
    static Manual read() {
        try (Stream<Path> docs = Files.list(Path.of("docs"))) {
            Map<Path, String> pages = new TreeMap<>();
            for (Path page :
                    Stream.concat(Stream.of(Path.of("README.md")), docs).toList()) {
                if (page.toString().endsWith(".md")) {
                    pages.put(page, Files.readString(page));
                }
            }
            return new Manual(pages);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Each match's first group, over all pages, with lines that a backslash continues joined. */
    List<String> find(String pattern) {
        return pages.values().stream()
                .flatMap(text -> matches(pattern, text.replace("\\\n", " ")))
                .map(match -> match.group(1))
                .distinct()
                .toList();
    }

    static Stream<MatchResult> matches(String pattern, String text) {
        return Pattern.compile(pattern).matcher(text).results();
    }
}
