package dev.ballast.federation.selection;

import com.google.errorprone.annotations.FormatMethod;
import java.util.Locale;

/**
 * A chosen client.
 *
 * @param exploited whether it was chosen for the utility that it had reported
 */
public record Pick(Candidate client, boolean exploited, String reason) {
    @FormatMethod
    static Pick because(Candidate client, String format, Object... values) {
        return new Pick(client, false, String.format(Locale.ROOT, format, values));
    }

    Pick forItsUtility() {
        return new Pick(client, true, reason);
    }
}
