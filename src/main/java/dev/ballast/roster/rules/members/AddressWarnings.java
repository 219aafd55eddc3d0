package dev.ballast.roster.rules.members;

import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;

/** Addresses that are well formed, and that peers will still fail to reach. */
public final class AddressWarnings {
    private static final String CURE =
            "set POD_IP (the launcher's --host), the lists or the member's endpoint to an address that the other hosts can reach";

    private AddressWarnings() {}

    /** About all the endpoints of one job. {@code source} names an endpoint's variable or member. */
    public static <T> List<String> of(Collection<T> items, Function<T, Endpoint> endpoint, Function<T, String> source) {
        List<T> loopback = new ArrayList<>();
        List<T> unroutable = new ArrayList<>();
        List<T> ipv6 = new ArrayList<>();
        for (T item : items) {
            String machine = endpoint.apply(item).machine();
            if (Endpoint.loopback(machine)) {
                loopback.add(item);
            } else if (machine.startsWith("0.") || machine.equals("0:0:0:0:0:0:0:0")) {
                unroutable.add(item);
            } else if (machine.indexOf(':') >= 0) {
                ipv6.add(item);
            }
        }
        Function<List<T>, String> named = some -> Words.list(some.stream()
                .map(item -> endpoint.apply(item) + " (" + source.apply(item) + ")")
                .toList());
        List<String> warnings = new ArrayList<>();
        if (!loopback.isEmpty() && loopback.size() + unroutable.size() < items.size()) {
            warnings.add(
                    "the job spans several hosts but has loopback at %s; %s".formatted(named.apply(loopback), CURE));
        }
        if (!unroutable.isEmpty()) {
            warnings.add("no peer can connect to %s; %s".formatted(named.apply(unroutable), CURE));
        }
        if (!ipv6.isEmpty()) {
            warnings.add(
                    "Paddle cuts an address at its first colon and so misreads IPv6, as in %s; for Paddle, give host names or IPv4 addresses"
                            .formatted(named.apply(ipv6.subList(0, 1))));
        }
        return warnings;
    }

    /** About one endpoint, given the address that its request came from. */
    public static List<String> ofCaller(Endpoint endpoint, String caller) {
        return Endpoint.loopback(endpoint.machine()) && !Endpoint.loopback(caller)
                ? List.of("it called from %s but gave the loopback endpoint %s; unless the job has one host, %s"
                        .formatted(caller, endpoint, CURE))
                : List.of();
    }
}
