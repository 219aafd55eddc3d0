package dev.ballast.roster.paddle.wire;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Documents;
import dev.ballast.roster.paddle.LauncherCall;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.members.Endpoint;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** The JSON that Paddle's launcher sends to its master, and expects from it. */
final class LauncherMessages {
    /** A collective launcher sends a candidate, and a parameter-server one its trainers. */
    private record Node(
            @Nullable String candidate, @Nullable List<String> trainers) {}

    private LauncherMessages() {}

    static LauncherCall call(String pod, int rank, PaddlePath path, String value, String caller) {
        Node node = read(value);
        String endpoint = node.candidate();
        if (endpoint == null && node.trainers() != null && !node.trainers().isEmpty()) {
            endpoint = node.trainers().get(0);
        }
        if (endpoint == null) {
            throw Refusal.invalid(
                    "the body has no candidate and no trainers; only collective and ps launchers are served");
        }
        return new LauncherCall(
                pod,
                node.candidate() == null ? RosterMode.PS : RosterMode.COLLECTIVE,
                Endpoint.parse("the launcher's address", endpoint),
                rank < 0 ? null : rank,
                path.nodes(),
                path.sortIp(),
                value,
                caller);
    }

    private static Node read(String value) {
        try {
            Node node = Documents.read(value, Node.class);
            return node == null ? new Node(null, null) : node;
        } catch (JacksonException broken) {
            throw Refusal.malformed("the body is not the JSON object that a launcher sends");
        }
    }

    /** A launcher with no --rank sorts these keys, and one with a rank reads their last segment. Neither looks for its own. */
    static String peers(String job, List<String> values) {
        Map<String, String> keyed = new LinkedHashMap<>();
        for (String value : values) {
            keyed.put(String.format(Locale.ROOT, "/%s/info/%07d/%d", job, keyed.size(), keyed.size()), value);
        }
        return Documents.write(keyed);
    }
}
