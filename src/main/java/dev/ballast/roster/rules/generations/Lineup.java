package dev.ballast.roster.rules.generations;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Role;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's endpoints by role, in order. What all members share is worked out once, as thousands ask for it. */
public final class Lineup {
    private final int workerNum;
    private final List<Integer> heterStages;
    private final Map<Role, Column> columns = new EnumMap<>(Role.class);

    /** The members of one role. Hosts are numbered in the order of their first members. */
    public record Column(
            List<Endpoint> endpoints,
            List<String> texts,
            String joined,
            List<Integer> localRanks,
            Map<String, Integer> perHost,
            Map<String, Integer> hostRanks) {
        static Column of(List<Endpoint> endpoints) {
            List<String> texts = endpoints.stream().map(Endpoint::toString).toList();
            Map<String, Integer> perHost = new HashMap<>();
            List<Integer> localRanks = new ArrayList<>();
            endpoints.forEach(endpoint -> localRanks.add(perHost.merge(endpoint.machine(), 1, Integer::sum) - 1));
            Map<String, Integer> hostRanks = new HashMap<>();
            endpoints.forEach(endpoint -> hostRanks.putIfAbsent(endpoint.machine(), hostRanks.size()));
            return new Column(endpoints, texts, String.join(",", texts), localRanks, perHost, hostRanks);
        }
    }

    /**
     * @param workerNum apart from the list, which Paddle does not require of a parameter-server job
     * @param heterStages how many heter workers each stage has, from stage 2 on
     */
    public Lineup(int workerNum, Map<Role, List<Endpoint>> endpoints, List<Integer> heterStages) {
        this.workerNum = workerNum;
        this.heterStages = heterStages;
        for (Role role : Role.values()) {
            columns.put(role, Column.of(endpoints.getOrDefault(role, List.of())));
        }
    }

    /** The role of the member at {@code position} of its role's list. */
    public RoleView view(Role role, int position) {
        return view(
                role,
                position,
                stageOf(role, position),
                column(role).endpoints().get(position));
    }

    public RoleView view(Role role, int position, int stage, @Nullable Endpoint own) {
        return new RoleView(
                role,
                indexOf(role, position),
                rankOf(role, position),
                workerNum + count(Role.SERVER),
                workerNum,
                count(Role.SERVER),
                count(Role.HETER_WORKER),
                workerNum == 1 ? 1 : column(Role.WORKER).perHost().size(),
                role == Role.WORKER && position == 0,
                stage,
                own == null ? null : own.toString(),
                column(Role.WORKER).texts(),
                column(Role.SERVER).texts(),
                column(Role.HETER_WORKER).texts(),
                column(Role.COORDINATOR).texts());
    }

    public int indexOf(Role role, int position) {
        return role == Role.HETER_WORKER ? workerNum + position : position;
    }

    public @Nullable Integer rankOf(Role role, int position) {
        return switch (role) {
            case WORKER -> position;
            case SERVER -> workerNum + position;
            case HETER_WORKER, COORDINATOR -> null;
        };
    }

    public Column column(Role role) {
        return requireNonNull(columns.get(role));
    }

    public int count(Role role) {
        return column(role).endpoints().size();
    }

    public int stageOf(Role role, int position) {
        int stage = 1;
        for (int before = 0; role == Role.HETER_WORKER && before <= position; stage++) {
            before += heterStages.get(stage - 1);
        }
        return stage;
    }

    /** The size of each stage, the workers' first. */
    public List<Integer> stageSizes() {
        return Stream.concat(Stream.of(workerNum), heterStages.stream()).toList();
    }

    /** The endpoints of a stage, or nothing for a stage before the first or after the last. */
    public String stageList(int stage) {
        if (stage < 1 || stage > heterStages.size() + 1) {
            return "";
        }
        if (stage == 1) {
            return column(Role.WORKER).joined();
        }
        int start = heterStages.stream()
                .limit(stage - 2L)
                .mapToInt(Integer::intValue)
                .sum();
        return String.join(",", column(Role.HETER_WORKER).texts().subList(start, start + heterStages.get(stage - 2)));
    }
}
