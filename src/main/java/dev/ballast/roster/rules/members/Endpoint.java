package dev.ballast.roster.rules.members;

import dev.ballast.platform.Refusal;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An address that peers connect to. No name is ever looked up.
 *
 * @param host as it was given, an IPv6 address in brackets
 * @param machine the one spelling that all spellings of the host share
 */
public record Endpoint(String host, int port, String machine) {
    private static final int LAST_PORT = 65_535;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9._-]{0,252}");
    private static final Pattern IPV6 = Pattern.compile("\\[([0-9A-Fa-f.]{0,4}:[0-9A-Fa-f:.]{1,44})(%[\\w.-]{1,32})?]");
    private static final Pattern NUMERIC = Pattern.compile("[0-9.]+");
    private static final Pattern IPV4 =
            Pattern.compile("((25[0-5]|2[0-4]\\d|1?\\d?\\d)\\.){3}(25[0-5]|2[0-4]\\d|1?\\d?\\d)");
    private static final Pattern PORT = Pattern.compile("\\d{1,5}");

    /** {@code source} names the variable or field in a refusal. */
    public static Endpoint parse(String source, String text) {
        String given = text.strip();
        int colon = given.lastIndexOf(':');
        String host = given.substring(0, Math.max(colon, 0));
        String port = given.substring(colon + 1);
        int number = PORT.matcher(port).matches() ? Integer.parseInt(port) : 0;
        String machine = machineOf(host);
        if (machine == null || number < 1 || number > LAST_PORT) {
            throw Refusal.invalid(
                    "%s holds '%.300s', which is no endpoint; write host:port or [IPv6]:port, with a port from 1 to %d",
                    source, given, LAST_PORT);
        }
        return new Endpoint(host, number, machine);
    }

    /** The {@link #machine} of a host that is given without a port. */
    public static String parseHost(String text) {
        String host = text.strip();
        String machine = machineOf(host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host);
        if (machine == null) {
            throw Refusal.invalid(
                    "'%.300s' is no host; give the name or address in a member's endpoint, without the port", host);
        }
        return machine;
    }

    private static @Nullable String machineOf(String host) {
        Matcher ipv6 = IPV6.matcher(host);
        if (ipv6.matches()) {
            try {
                // In brackets it can only be a literal, so nothing is looked up.
                return InetAddress.getByName("[" + ipv6.group(1) + "]").getHostAddress();
            } catch (UnknownHostException malformed) {
                return null;
            }
        }
        Pattern form = NUMERIC.matcher(host).matches() ? IPV4 : NAME;
        return form.matcher(host).matches() ? host.toLowerCase(Locale.ROOT) : null;
    }

    /** Whether a normalized host, or an address as a socket reports it, means "this machine". */
    public static boolean loopback(String machine) {
        return machine.equals("localhost")
                || machine.equals("0:0:0:0:0:0:0:1")
                || (machine.startsWith("127.") && NUMERIC.matcher(machine).matches());
    }

    public boolean sameAs(Endpoint other) {
        return port == other.port && machine.equals(other.machine);
    }

    /** Equal for endpoints that are {@link #sameAs} each other. */
    public String key() {
        return machine + ":" + port;
    }

    /** Without the brackets of an IPv6 address. */
    public String bareHost() {
        return host.startsWith("[") ? host.substring(1, host.length() - 1) : host;
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
