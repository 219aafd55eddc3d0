package dev.ballast.proof;

import dev.ballast.platform.Words;
import java.util.List;

/** How each proof ends. */
final class Verdict {
    private static final int SHOWN = 40;

    private Verdict() {}

    static void exit(List<String> violations) {
        violations.stream().distinct().limit(SHOWN).forEach(System.out::println);
        System.out.println(
                violations.isEmpty() ? "PASSED" : "FAILED with " + Words.count(violations.size(), "violation"));
        System.exit(violations.isEmpty() ? 0 : 1);
    }
}
