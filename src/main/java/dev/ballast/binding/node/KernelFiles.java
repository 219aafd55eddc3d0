package dev.ballast.binding.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads sysfs and /proc, where any file may be absent, forbidden or gone a moment later. */
final class KernelFiles {
    private KernelFiles() {}

    /** Empty when the file cannot be read. */
    static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8).strip();
        } catch (IOException absent) {
            return "";
        }
    }

    static String linkTarget(Path link) {
        try {
            return Files.readSymbolicLink(link).toString();
        } catch (IOException absent) {
            return "";
        }
    }

    static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (IOException | UncheckedIOException absent) {
            return List.of();
        }
    }

    /** The numbers of the entries that are named {@code prefix} and a number. */
    static List<Integer> numbered(Path folder, String prefix) {
        return list(folder).stream()
                .map(entry -> entry.getFileName().toString())
                .filter(Pattern.compile(prefix + "\\d{1,9}").asMatchPredicate())
                .map(name -> Integer.valueOf(name.substring(prefix.length())))
                .sorted()
                .toList();
    }
}
