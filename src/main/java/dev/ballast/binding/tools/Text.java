package dev.ballast.binding.tools;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A tool's output as clean lines, and the spellings of values that the tools share. */
record Text(List<String> lines) {
    private static final int LONGEST_LINE = 8192;
    private static final Pattern INVISIBLE = Pattern.compile("\\e\\[[0-9;]*+[A-Za-z]|[\\uFEFF\\u200B]");
    private static final Pattern PCI_ADDRESS =
            Pattern.compile("(\\p{XDigit}{4,8}):(\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7])");
    private static final Set<String> NOTHING = Set.of("", "-", "na", "n/a", "[n/a]", "none", "-1");
    private static final Pattern AMOUNT = Pattern.compile("(\\d{1,15})(?:\\s*Mi?B)?");

    static Text of(String raw) {
        List<String> lines = INVISIBLE
                .matcher(raw)
                .replaceAll("")
                .replaceAll("\\p{Zs}", " ")
                .lines()
                .toList();
        if (lines.stream().anyMatch(line -> line.length() > LONGEST_LINE)) {
            throw Refusal.malformed("a line is over %d characters long, which no device tool prints", LONGEST_LINE);
        }
        return new Text(lines);
    }

    boolean has(Pattern pattern) {
        return lines.stream().anyMatch(pattern.asPredicate());
    }

    String firstLine() {
        return lines.stream()
                .map(String::strip)
                .filter(line -> !line.isEmpty())
                .findFirst()
                .orElse("");
    }

    static List<String> words(String line) {
        return line.isBlank() ? List.of() : List.of(line.strip().split("\\s+", -1));
    }

    /** Null for the many ways in which the tools say that there is no value. */
    static @Nullable String value(@Nullable String cell) {
        return cell == null || NOTHING.contains(cell.strip().toLowerCase(Locale.ROOT)) ? null : cell.strip();
    }

    static @Nullable Integer number(@Nullable String cell) {
        String value = value(cell);
        if (value != null && !value.matches("\\d{1,9}")) {
            throw Refusal.malformed("'%.60s' stands where a number belongs", value);
        }
        return value == null ? null : Integer.valueOf(value);
    }

    static int requiredNumber(@Nullable String cell) {
        Integer number = number(cell);
        if (number == null) {
            throw Refusal.malformed("an id is missing");
        }
        return number;
    }

    /** Memory only breaks ties, so a cell such as [Not Supported] is no reason to refuse its row. */
    static @Nullable Long amount(@Nullable String cell) {
        Matcher amount = AMOUNT.matcher(requireNonNullElse(cell, "").strip());
        return amount.matches() ? Long.valueOf(amount.group(1)) : null;
    }

    static @Nullable CpuSet list(@Nullable String cell) {
        String value = value(cell);
        return value == null ? null : CpuSet.parse(value);
    }

    /** As sysfs spells it: in lower case, and without the zeros by which NVIDIA pads the domain. */
    static @Nullable String pciAddress(@Nullable String cell) {
        String value = value(cell);
        if (value == null) {
            return null;
        }
        Matcher address = PCI_ADDRESS.matcher(value);
        if (!address.matches()) {
            throw Refusal.malformed("'%.60s' stands where a PCI address belongs", value);
        }
        return "%04x:%s"
                .formatted(
                        Long.parseLong(address.group(1), 16), address.group(2).toLowerCase(Locale.ROOT));
    }
}
