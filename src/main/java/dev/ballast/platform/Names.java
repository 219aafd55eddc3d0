package dev.ballast.platform;

import java.util.regex.Pattern;

/** The rule for names that users choose. They appear in paths, logs and metric labels, so they are kept plain. */
public final class Names {
    public static final String SYNTAX = "^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$";

    private static final Pattern PATTERN = Pattern.compile(SYNTAX);

    private Names() {}

    public static String check(String what, String name) {
        if (!PATTERN.matcher(name).matches()) {
            throw Refusal.invalid(
                    "'%.200s' cannot name a %s: use up to 128 letters, digits and ._:@-, starting with a letter or digit",
                    name, what);
        }
        return name;
    }
}
