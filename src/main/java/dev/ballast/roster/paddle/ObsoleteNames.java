package dev.ballast.roster.paddle;

import static dev.ballast.roster.paddle.RoleVariables.listVariable;

import dev.ballast.roster.rules.members.Role;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Variables that older Paddle releases read, and today's role maker passes over in silence. */
final class ObsoleteNames {
    private static final String SERVERS = listVariable(Role.SERVER);
    private static final String WORKERS = listVariable(Role.WORKER);

    private static final SortedMap<String, String> SUCCESSORS = new TreeMap<>(Map.ofEntries(
            Map.entry("PADDLE_PSERVER_IPS", SERVERS),
            Map.entry("PADDLE_PSERVERS", SERVERS),
            Map.entry("PADDLE_PSERVER_EPS", SERVERS),
            Map.entry("PADDLE_PSERVER_ENDPOINTS", SERVERS),
            Map.entry("PADDLE_PSERVER_PORT_ARRAY", SERVERS),
            Map.entry("PADDLE_PSERVER_NUMS", SERVERS),
            Map.entry("PADDLE_PSERVER_PORT", "PADDLE_PORT"),
            Map.entry("PADDLE_CURRENT_IP", "POD_IP"),
            Map.entry("PADDLE_TRAINER_IPS", WORKERS),
            Map.entry("PADDLE_HETER_TRAINER_IP_PORT_LIST", listVariable(Role.HETER_WORKER)),
            Map.entry("PADDLE_HETER_TRAINER_DEVICE", "HETER_DEVICE_TYPE")));

    /** Launchers still set these beside their successors, so they are worth a word only when they stand alone. */
    private static final SortedMap<String, String> STAND_INS = new TreeMap<>(Map.of(
            "PADDLE_TRAINERS", "PADDLE_TRAINERS_NUM",
            "PADDLE_ROLE", "TRAINING_ROLE",
            "PADDLE_TRAINING_ROLE", "TRAINING_ROLE"));

    private ObsoleteNames() {}

    static void warnOf(Variables env, boolean collective) {
        SUCCESSORS.forEach((old, successor) -> {
            if (env.has(old)) {
                env.warn(
                        "%s is obsolete, and Paddle's role maker ignores it; set %s instead",
                        env.shown(old), successor);
            }
        });
        STAND_INS.forEach((old, successor) -> {
            if (env.has(old) && !env.has(successor) && !(collective && successor.equals("TRAINING_ROLE"))) {
                env.warn("%s is ignored by Paddle's role maker here; set %s instead", env.shown(old), successor);
            }
        });
    }
}
