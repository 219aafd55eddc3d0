package dev.ballast.roster.rules.members;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a member asks for. If it changes, the member counts as restarted.
 *
 * @param wanted a position in its role's list
 * @param claims what its environment says of the whole job; empty if it came without one
 */
public record Registration(
        Role role,
        Endpoint endpoint,
        @Nullable Integer wanted,
        String rack,
        String device,
        List<Claim> claims,
        Launcher launcher) {
    /** Earlier releases stored no launcher. */
    public Registration {
        launcher = requireNonNullElse(launcher, Launcher.NONE);
    }

    public boolean fitsIn(int size) {
        return wanted == null || wanted < size;
    }

    /** Environments in use let workers borrow a server's endpoint, on which they never listen. */
    boolean collidesWith(Registration other) {
        return endpoint.sameAs(other.endpoint) && (role == other.role || claims.isEmpty() || other.claims.isEmpty());
    }
}
