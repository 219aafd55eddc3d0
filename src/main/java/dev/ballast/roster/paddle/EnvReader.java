package dev.ballast.roster.paddle;

import static dev.ballast.roster.paddle.RoleVariables.listVariable;
import static dev.ballast.roster.paddle.RoleVariables.trainingRole;
import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.generations.Lineup;
import dev.ballast.roster.rules.members.AddressWarnings;
import dev.ballast.roster.rules.members.Claim;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Role;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads an environment as Paddle's PaddleCloudRoleMaker does, and refuses what would make that job hang or crash. */
public final class EnvReader {
    public static final String WORKER_NUM = "PADDLE_TRAINERS_NUM";
    public static final String STAGE_SIZES = "PADDLE_STAGE_TRAINERS_NUM";

    static final String PREVIOUS_STAGE = "PADDLE_PREVIOUS_HETER_TRAINER_IP_PORT_LIST";
    static final String NEXT_STAGE = "PADDLE_NEXT_HETER_TRAINER_IP_PORT_LIST";

    private static final String WORKERS = listVariable(Role.WORKER);
    private static final String SERVERS = listVariable(Role.SERVER);
    private static final String WORKER_ID = "PADDLE_TRAINER_ID";
    private static final String CURRENT = "PADDLE_CURRENT_ENDPOINT";
    private static final String DEVICE = "HETER_DEVICE_TYPE";
    private static final Pattern DIGITS = Pattern.compile("\\d+");

    private final Variables env;
    private final Map<Role, List<Endpoint>> lists = new EnumMap<>(Role.class);
    private final List<Claim> claims = new ArrayList<>();
    private boolean distributed = true;
    private Role role = Role.WORKER;
    private int workerNum = 1;
    private int position;
    private int stage = 1;
    private @Nullable Endpoint own;

    private EnvReader(Map<String, String> values) {
        env = new Variables(values);
    }

    /** The program chooses the mode, and no variable tells it. */
    public static EnvReading read(Map<String, String> values, boolean collective) {
        EnvReader reader = new EnvReader(values);
        ObsoleteNames.warnOf(reader.env, collective);
        if (collective) {
            reader.readCollective();
        } else if (reader.env.has(SERVERS)) {
            reader.readParameterServer();
        } else {
            reader.runAlone(SERVERS);
        }
        reader.env.refuseIfFaulty();
        return reader.reading();
    }

    private void readCollective() {
        if (env.has("PADDLE_TRAINING_ROLE") && !env.text("PADDLE_TRAINING_ROLE").equals("TRAINER")) {
            env.fault(
                    "%s, but a collective job has only TRAINER; unset it, or use parameter-server mode",
                    env.shown("PADDLE_TRAINING_ROLE"));
        }
        position = env.number(WORKER_ID, 0);
        if (!env.has(WORKERS)) {
            runAlone(WORKERS);
            own = Endpoint.parse(WORKERS, "127.0.0.1:6170");
            lists.put(Role.WORKER, List.of(own));
            checkPosition(1, env.shown(WORKERS));
            return;
        }
        readList(Role.WORKER);
        workerNum = list(Role.WORKER).size();
        int counted = env.number(WORKER_NUM, workerNum);
        own = env.text(CURRENT).isEmpty() ? null : env.endpoint(CURRENT, env.text(CURRENT));
        env.refuseIfFaulty();
        checkPosition(workerNum, env.shown(WORKERS));
        env.refuseIfFaulty();
        claims.add(Claim.of(WORKER_NUM, String.valueOf(counted)));
        if (env.has("PADDLE_AUTO_PARALLEL_CONFIG")) {
            workerNum = env.requiredNumber(WORKER_NUM, "the number of workers");
        } else if (counted != workerNum) {
            env.warn(
                    "%s, but %s lists %d. The role maker goes by the list and init_parallel_env by the count; make them agree",
                    env.shown(WORKER_NUM), env.shown(WORKERS), workerNum);
        }
        Endpoint listed = list(Role.WORKER).get(position);
        if (own != null && !own.sameAs(listed)) {
            env.warn(
                    "%s, but item %d of %s is %s; set it or %s to match",
                    env.shown(CURRENT), position, WORKERS, listed, WORKER_ID);
        }
    }

    private void runAlone(String missing) {
        distributed = false;
        env.warn("%s is not set, so Paddle runs this program as a single process; set it to join a job", missing);
    }

    private void readParameterServer() {
        Arrays.stream(Role.values()).forEach(this::readList);
        workerNum = env.requiredNumber(WORKER_NUM, "the number of workers");
        Optional<Role> named = Arrays.stream(Role.values())
                .filter(each -> trainingRole(each).equals(env.text("TRAINING_ROLE")))
                .findAny();
        if (named.isPresent()) {
            role = named.get();
            readOwnVariables();
        } else {
            env.fault("%s; set it to TRAINER, PSERVER, HETER_TRAINER or COORDINATOR", env.shown("TRAINING_ROLE"));
        }
        env.refuseIfFaulty();
        claims.add(Claim.of(WORKER_NUM, String.valueOf(workerNum)));
        int listedWorkers = list(Role.WORKER).size();
        if (workerNum < 1) {
            env.fault("%s, but a job needs a worker", env.shown(WORKER_NUM));
        } else if (listedWorkers > 0 && listedWorkers != workerNum) {
            env.fault("%s, but %s lists %d; make them agree", env.shown(WORKER_NUM), env.shown(WORKERS), listedWorkers);
        }
        if (list(Role.SERVER).isEmpty()) {
            env.warn("%s is empty, which Paddle itself counts as one server; list the servers in it", SERVERS);
        }
        switch (role) {
            case WORKER -> checkPosition(workerNum, env.shown(WORKER_NUM));
            case COORDINATOR -> checkPosition(Math.max(1, list(role).size()), env.shown(listVariable(role)));
            case SERVER, HETER_WORKER -> findOwnEndpoint();
        }
    }

    private void readOwnVariables() {
        if (role == Role.HETER_WORKER || !list(Role.HETER_WORKER).isEmpty()) {
            readStage();
        }
        if (role == Role.COORDINATOR) {
            position = env.number(WORKER_ID, 0);
            return;
        }
        if (role == Role.WORKER) {
            position = env.requiredNumber(WORKER_ID, "this worker's index");
        }
        boolean hasPort = env.require("PADDLE_PORT", "this process's port");
        if (env.require("POD_IP", "this host's address") && hasPort) {
            String host = env.text("POD_IP");
            boolean bareIpv6 = host.contains(":") && !host.startsWith("[");
            own = env.endpoint(
                    "POD_IP:PADDLE_PORT", (bareIpv6 ? "[" + host + "]" : host) + ":" + env.text("PADDLE_PORT"));
        }
    }

    private void readStage() {
        env.endpoints(PREVIOUS_STAGE);
        env.endpoints(NEXT_STAGE);
        if (role == Role.HETER_WORKER || role == Role.COORDINATOR) {
            env.require(PREVIOUS_STAGE, "the endpoints of the stage before");
        }
        if (role == Role.WORKER || role == Role.COORDINATOR) {
            env.require(NEXT_STAGE, "the endpoints of the next stage");
        }
        if (role == Role.WORKER || role == Role.HETER_WORKER) {
            stage = env.requiredNumber("STAGE_ID", "this process's stage, 1 for a worker");
            env.requiredNumber("STAGE_NUM", "the number of stages");
            env.require(STAGE_SIZES, "the size of each stage, such as 2,2");
            claims.add(Claim.of(
                    STAGE_SIZES,
                    DIGITS.matcher(env.text(STAGE_SIZES))
                            .results()
                            .map(MatchResult::group)
                            .collect(Collectors.joining(","))));
        }
        if (role == Role.HETER_WORKER && !Set.of("cpu", "gpu", "xpu").contains(env.text(DEVICE))) {
            env.fault("%s; set it to cpu, gpu or xpu", env.shown(DEVICE));
        }
    }

    private void readList(Role listed) {
        List<Endpoint> endpoints = env.endpoints(listVariable(listed));
        lists.put(listed, endpoints);
        if (!endpoints.isEmpty()) {
            String normalized = endpoints.stream().map(Endpoint::key).collect(Collectors.joining(","));
            claims.add(Claim.of(listVariable(listed), env.text(listVariable(listed)), normalized));
        }
    }

    private void checkPosition(int count, String countedBy) {
        if (position < 0 || position >= count) {
            env.fault(
                    "%s is out of range: %s makes %s, numbered from 0",
                    env.has(WORKER_ID) ? env.shown(WORKER_ID) : "index 0", countedBy, Words.count(count, role.noun()));
        }
    }

    private void findOwnEndpoint() {
        position = list(role).stream()
                .map(Endpoint::key)
                .toList()
                .indexOf(requireNonNull(own).key());
        if (position < 0) {
            env.fault(
                    "%s with %s is not in %s; spell the host as the list does, for no name is looked up",
                    env.shown("POD_IP"), env.shown("PADDLE_PORT"), env.shown(listVariable(role)));
        }
    }

    private int readGloo() {
        String level = env.text("PADDLE_WITH_GLOO");
        if (!level.equals("1") && !level.equals("2")) {
            if (env.has("PADDLE_WITH_GLOO") && !level.equals("0")) {
                env.warn(
                        "%s does not turn Gloo on; set it to 0 (off), 1 (within a role) or 2 (across roles too)",
                        env.shown("PADDLE_WITH_GLOO"));
            }
            return 0;
        }
        if (!Set.of("1", "2", "3").contains(env.text("PADDLE_GLOO_RENDEZVOUS"))) {
            env.warn(
                    "Gloo is on with %s, which fails in static-graph mode; set it to 1 (HDFS), 2 (files) or 3 (HTTP)",
                    env.shown("PADDLE_GLOO_RENDEZVOUS"));
        }
        return Integer.parseInt(level);
    }

    private void warnOfAddresses() {
        List<Map.Entry<String, Endpoint>> all = new ArrayList<>();
        lists.forEach((listed, endpoints) ->
                endpoints.forEach(endpoint -> all.add(Map.entry(listVariable(listed), endpoint))));
        // Workers often borrow the servers' endpoints, which does no harm while they listen on none.
        Map<String, String> firstListedIn = new HashMap<>();
        for (Map.Entry<String, Endpoint> item : all) {
            String other = firstListedIn.putIfAbsent(item.getValue().key(), item.getKey());
            if (other != null) {
                env.warn(
                        "%s is in both %s and %s, and only one process can listen there; give each a port of its own",
                        item.getValue(), other, item.getKey());
                break;
            }
        }
        if (own != null && !firstListedIn.containsKey(own.key())) {
            all.add(Map.entry("this process", own));
        }
        AddressWarnings.of(all, Map.Entry::getValue, Map.Entry::getKey).forEach(warning -> env.warn("%s", warning));
    }

    private EnvReading reading() {
        int gloo = readGloo();
        warnOfAddresses();
        boolean inList = position < list(role).size();
        return new EnvReading(
                new Lineup(workerNum, lists, List.of()).view(role, position, stage, own),
                distributed,
                position,
                inList ? list(role).get(position) : own,
                inList ? "item " + position + " of " + listVariable(role) : "POD_IP:PADDLE_PORT",
                role == Role.HETER_WORKER ? env.text(DEVICE) : "cpu",
                gloo,
                List.copyOf(claims),
                env.warnings());
    }

    private List<Endpoint> list(Role listed) {
        return lists.getOrDefault(listed, List.of());
    }
}
