package dev.ballast.roster.rules.members;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.generations.Drain;
import dev.ballast.roster.rules.generations.Drains;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.Quota;
import dev.ballast.roster.rules.progress.Training;
import dev.ballast.roster.rules.supervision.Failure;
import dev.ballast.roster.rules.supervision.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who has come, who is missing and who went silent, in lists and in words. */
public final class Attendance {
    /** This many recent failures are a concern even while the job runs. */
    private static final int CRASH_LOOP = 3;

    private final RosterData data;
    private final Quota quota;
    private final List<Member> present;
    private final List<Shortfall> missing;
    private final List<String> absent;
    private final List<String> addressWarnings;
    private final boolean workersDone;
    private final Set<String> hung;
    private final String awaited;
    private final String summary;

    public Attendance(RosterData data) {
        this.data = data;
        quota = data.quota();
        present = data.members().values().stream().filter(Member::present).toList();
        missing = data.state() == RosterState.FORMING
                ? Arrays.stream(Role.values())
                        .flatMap(role -> shortfall(role).stream())
                        .toList()
                : List.of();
        absent = findAbsent();
        addressWarnings = AddressWarnings.of(present, Member::endpoint, Member::name);
        workersDone = data.settings().mode() == RosterMode.PS && data.workersDone();
        hung = Set.copyOf(data.run().alarms().hung());
        awaited = describeAwaited();
        summary = summarize();
    }

    public List<Shortfall> missing() {
        return missing;
    }

    public List<String> absent() {
        return absent;
    }

    public List<String> addressWarnings() {
        return addressWarnings;
    }

    public String summary() {
        return summary;
    }

    public List<String> names(Predicate<Member> which) {
        return data.members().values().stream()
                .filter(which)
                .map(Member::name)
                .sorted()
                .toList();
    }

    /** By name, for the programs that have ended since the run began. */
    public Map<String, Integer> exitStatuses() {
        Instant start = data.run().startedAt();
        Map<String, Integer> statuses = new TreeMap<>();
        data.members().forEach((name, member) -> {
            Health.Exit exit = member.health().exit();
            if (start != null
                    && exit != null
                    && exit.status() != null
                    && !exit.at().isBefore(start)) {
                statuses.put(name, exit.status());
            }
        });
        return statuses;
    }

    public Notice noticeFor(Member member) {
        if (data.run().suspect() != null) {
            return member.unconfirmed() ? Notice.CONFIRM : Notice.ROLL_CALL;
        }
        Drain drain = data.phase().drain();
        if (drain != null && member.state() == MemberState.ASSIGNED) {
            return drain.notice();
        }
        if (workersDone && member.role() != Role.WORKER) {
            return Notice.WORKERS_DONE;
        }
        if (hung.isEmpty()) {
            return Notice.NONE;
        }
        if (!hung.contains(member.name())) {
            return Notice.PEER_HUNG;
        }
        return data.run().alarms().inferred() ? Notice.STALLED : Notice.HUNG;
    }

    /** Whether members that hold a heartbeat have a new notice to hear. */
    public boolean noticesDifferFrom(Attendance before) {
        return (data.run().suspect() == null) != (before.data.run().suspect() == null)
                || workersDone != before.workersDone
                || drainNotice() != before.drainNotice()
                || !hung.equals(before.hung);
    }

    private Notice drainNotice() {
        return data.phase().drain() == null ? Notice.NONE : data.phase().drain().notice();
    }

    /** What an operator should look at. Members that have never come get {@code grace} to do so. */
    public List<String> concerns(String job, @Nullable Training training, Instant now, Duration grace) {
        List<String> concerns = new ArrayList<>();
        Failure failure = data.run().failure();
        if (data.run().outcome() == Outcome.FAILED) {
            concerns.add("the run failed: " + data.run().whyFailed());
        } else if (data.run().outcome() == null && data.run().recentFailures(now) >= CRASH_LOOP) {
            concerns.add(data.run().recentFailures(now) + " failures within an hour"
                    + (failure == null ? "" : "; last, " + failure.describe()));
        }
        concerns.addAll(data.run().alarms().concerns());
        if (training == null && isUnwatched(now)) {
            concerns.add("no steps are reported, so hangs will not be found; report them, or set hangTimeout to 0s");
        }
        concerns.addAll(quota.protocol().concerns(job, data));
        Duration waited = Duration.between(data.phase().since(), now);
        boolean overdue = waited.compareTo(grace) > 0;
        if (!awaited.isEmpty() && (data.phase().arrivals() > 0 || overdue)) {
            concerns.add("waiting " + Words.roughly(waited) + " for " + awaited);
        }
        List<String> unseen = absent.stream()
                .filter(name -> !data.members().containsKey(name))
                .toList();
        boolean hasRoom = data.generation().of(Role.WORKER).size() < quota.most(Role.WORKER);
        if (data.state() == RosterState.RUNNING && hasRoom && overdue && !unseen.isEmpty()) {
            concerns.add("running without " + Words.list(unseen) + ", who never came");
        }
        List<String> silent = names(member -> member.state() == MemberState.SILENT
                && !member.since().isBefore(data.generation().formedAt())
                && !data.generation().replaced().containsValue(member.name()));
        if (!silent.isEmpty() && data.state() != RosterState.FINISHED) {
            concerns.add(Words.list(silent) + " went silent");
        }

        concerns.addAll(data.phase().refusals());
        concerns.addAll(addressWarnings);
        Map<String, Set<String>> warned = new TreeMap<>();
        present.forEach(member -> member.warnings()
                .forEach(warning ->
                        warned.computeIfAbsent(warning, text -> new TreeSet<>()).add(member.name())));
        warned.entrySet().stream()
                .limit(8)
                .forEach(warning -> concerns.add(Words.list(warning.getValue()) + ": " + warning.getKey()));
        return concerns;
    }

    private boolean isUnwatched(Instant now) {
        return data.state() == RosterState.RUNNING
                && data.run().source() == null
                && !data.settings().hangTimeout().isZero()
                && present.stream().anyMatch(member -> member.health().confirms())
                && now.isAfter(data.generation().formedAt().plus(data.settings().startTimeout()));
    }

    private boolean declines(Member member) {
        return member.protocol().declines(data.settings());
    }

    private Optional<Shortfall> shortfall(Role role) {
        int least = quota.least(role);
        int count = least;
        BitSet open = new BitSet();
        open.set(0, least);
        for (Member member : present) {
            if (member.role() == role
                    && member.registration().fitsIn(least)
                    && !declines(member)
                    && !data.phase().steering().cordons(member)) {
                count--;
                Integer wanted = member.registration().wanted();
                Integer place = wanted != null ? wanted : member.position();
                if (place != null) {
                    open.clear(place);
                }
            }
        }
        return count <= 0
                ? Optional.empty()
                : Optional.of(new Shortfall(
                        role,
                        count,
                        open.cardinality() == count ? open.stream().boxed().toList() : List.of()));
    }

    private List<String> findAbsent() {
        if (data.state() != RosterState.FORMING && data.state() != RosterState.RUNNING) {
            return List.of();
        }
        Stream<String> seated = Arrays.stream(Role.values()).flatMap(role -> data.generation().names(role).stream());
        return Stream.concat(data.settings().expected().stream(), seated)
                .filter(name -> !Optional.ofNullable(data.members().get(name))
                        .map(Member::present)
                        .orElse(false))
                .distinct()
                .sorted()
                .toList();
    }

    private String describeAwaited() {
        String places = missing.stream()
                .map(gap -> gap.indexes().isEmpty()
                        ? Words.count(gap.count(), "more " + quota.noun(gap.role()))
                        : Words.naming(quota.noun(gap.role()), gap.indexes()))
                .collect(Collectors.joining(", and "));
        List<String> cordoned = places.isEmpty()
                ? List.of()
                : names(member -> member.present() && data.phase().steering().cordons(member));
        places += cordoned.isEmpty() ? "" : " (cordoned: " + Words.list(cordoned) + ")";
        return places.isEmpty() || absent.isEmpty() ? places : places + " (not here: " + Words.list(absent) + ")";
    }

    private String summarize() {
        Generation generation = data.generation();
        String lastCall = data.phase().lastCall() ? "; last call for more workers" : "";
        Failure suspect = data.run().suspect();
        if (suspect != null) {
            return suspect.describe() + "; waiting for " + Words.list(names(Member::unconfirmed)) + " to confirm";
        }
        Drain drain = data.phase().drain();
        if (drain != null) {
            return "generation " + generation.number() + " drains, as " + drain.reason() + "; yet to stop: "
                    + Words.list(names(Drains::awaits));
        }
        List<String> unchecked = names(Member::unchecked);
        if (data.state() == RosterState.FORMING && !unchecked.isEmpty()) {
            return counts() + " have come; waiting for the node check of " + Words.list(unchecked);
        }
        return switch (data.state()) {
            case FORMING ->
                data.settings().declared()
                        ? counts() + " have come" + (awaited.isEmpty() ? lastCall : "; waiting for " + awaited)
                        : "no size is declared, and " + Words.count(present.size(), "member") + " came";
            case RUNNING, HANDED_OFF -> {
                long spares = present.stream()
                        .filter(member -> member.state() == MemberState.SPARE)
                        .count();
                yield "generation " + generation.number() + " has " + generation.sizes(quota.noun(Role.WORKER))
                        + (spares == 0 ? "" : ", with " + Words.count(spares, "spare")) + lastCall;
            }
            case FINISHING ->
                "generation " + generation.number() + " is finishing; still at work: "
                        + Words.list(names(member -> member.state() == MemberState.ASSIGNED));
            case FINISHED -> {
                Outcome outcome = data.run().outcome();
                String how =
                        outcome == Outcome.FAILED ? "failed" : outcome == Outcome.CANCELLED ? "cancelled" : "finished";
                yield how + " after " + Words.count(generation.number(), "generation")
                        + (data.phase().steering().closed() ? ", and closed" : "")
                        + (data.run().retries().verdict() == null
                                ? ""
                                : ": " + data.run().retries().verdict());
            }
        };
    }

    private String counts() {
        List<String> parts = new ArrayList<>();
        for (Role role : Role.values()) {
            if (quota.most(role) > 0) {
                long come =
                        present.stream().filter(member -> member.role() == role).count();
                String range = quota.least(role) < quota.most(role) ? quota.least(role) + " to " : "";
                parts.add(come + " of " + range + Words.count(quota.most(role), quota.noun(role)));
            }
        }
        return Words.list(parts);
    }
}
