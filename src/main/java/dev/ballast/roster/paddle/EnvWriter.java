package dev.ballast.roster.paddle;

import static dev.ballast.roster.paddle.RoleVariables.listVariable;
import static dev.ballast.roster.paddle.RoleVariables.trainingRole;
import static java.util.Objects.requireNonNull;

import dev.ballast.roster.rules.generations.Lineup;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Role;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes the variables that a process needs to take its place in a {@link Lineup}. */
public final class EnvWriter {
    private EnvWriter() {}

    /** Paddle's variables, and those of PyTorch's env:// and torchrun too. */
    public static Map<String, String> collective(Lineup lineup, int position, String job) {
        Lineup.Column workers = lineup.column(Role.WORKER);
        Endpoint first = workers.endpoints().get(0);
        Endpoint own = workers.endpoints().get(position);
        Map<String, String> env = new LinkedHashMap<>();
        set(env, trainingRole(Role.WORKER), "TRAINING_ROLE", "PADDLE_TRAINING_ROLE");
        set(env, position, "PADDLE_TRAINER_ID", "PADDLE_GLOBAL_RANK", "RANK");
        set(env, lineup.count(Role.WORKER), "PADDLE_TRAINERS_NUM", "PADDLE_GLOBAL_SIZE", "WORLD_SIZE");
        set(env, workers.localRanks().get(position), "PADDLE_RANK_IN_NODE", "PADDLE_LOCAL_RANK", "LOCAL_RANK");
        set(env, requireNonNull(workers.perHost().get(own.machine())), "PADDLE_LOCAL_SIZE", "LOCAL_WORLD_SIZE");
        set(env, workers.perHost().size(), "PADDLE_NNODES", "GROUP_WORLD_SIZE");
        set(env, requireNonNull(workers.hostRanks().get(own.machine())), "GROUP_RANK");
        // Without it, Lightning ignores RANK and WORLD_SIZE, and each host trains as rank 0.
        set(env, job, "TORCHELASTIC_RUN_ID");
        set(env, own, "PADDLE_CURRENT_ENDPOINT");
        set(env, workers.joined(), listVariable(Role.WORKER));
        // To a worker the master is rank 0's own store, and never Ballast.
        set(env, first, "PADDLE_MASTER");
        set(env, first.bareHost(), "MASTER_ADDR");
        set(env, first.port(), "MASTER_PORT");
        return env;
    }

    /** {@code device} matters to heter workers alone. */
    public static Map<String, String> parameterServer(Lineup lineup, Role role, int position, String device) {
        Lineup.Column peers = lineup.column(role);
        Endpoint own = peers.endpoints().get(position);
        Map<String, String> env = new LinkedHashMap<>();
        set(env, trainingRole(role), "TRAINING_ROLE", "PADDLE_ROLE");
        set(env, own.host(), "POD_IP");
        set(env, own.port(), "PADDLE_PORT");
        set(env, own, "PADDLE_CURRENT_ENDPOINT");
        set(env, lineup.count(Role.WORKER), "PADDLE_TRAINERS_NUM");
        set(env, peers.localRanks().get(position), "PADDLE_RANK_IN_NODE", "LOCAL_RANK");
        set(env, requireNonNull(peers.perHost().get(own.machine())), "LOCAL_WORLD_SIZE");
        if (role == Role.WORKER || role == Role.COORDINATOR) {
            set(env, position, "PADDLE_TRAINER_ID");
        }
        // Empty lists too, so that none is inherited from another job.
        for (Role listed : Role.values()) {
            set(env, lineup.column(listed).joined(), listVariable(listed));
        }
        if (lineup.count(Role.HETER_WORKER) > 0) {
            int stage = lineup.stageOf(role, position);
            set(env, stage, "STAGE_ID");
            set(env, lineup.stageSizes().size(), "STAGE_NUM");
            set(env, lineup.stageSizes(), "PADDLE_STAGE_TRAINERS_NUM");
            set(env, lineup.stageList(stage - 1), EnvReader.PREVIOUS_STAGE);
            set(env, lineup.stageList(stage + 1), EnvReader.NEXT_STAGE);
        }
        if (role == Role.HETER_WORKER) {
            set(env, device, "HETER_DEVICE_TYPE");
        }
        return env;
    }

    /** Points workers at Ballast's Gloo store. Server 0 would start a store of its own and wait on it for ever. */
    public static Map<String, String> gloo(Role role, String store, String job, long generation) {
        Map<String, String> env = new LinkedHashMap<>();
        set(env, role == Role.WORKER ? 1 : 0, "PADDLE_WITH_GLOO");
        if (role == Role.WORKER) {
            set(env, 3, "PADDLE_GLOO_RENDEZVOUS");
            set(env, store, "PADDLE_GLOO_HTTP_ENDPOINT");
            set(env, job + "/g" + generation, "SYS_JOB_ID");
        }
        return env;
    }

    /** For a POSIX shell's eval. Within single quotes only the quote itself is special. */
    public static String exports(Map<String, String> env) {
        return env.entrySet().stream()
                .map(variable -> "export " + variable.getKey() + "='"
                        + variable.getValue().replace("'", "'\\''") + "'\n")
                .collect(Collectors.joining());
    }

    private static void set(Map<String, String> env, Object value, String... names) {
        for (String name : names) {
            env.put(name, value.toString());
        }
    }
}
