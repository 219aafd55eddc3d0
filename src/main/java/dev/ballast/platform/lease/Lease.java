package dev.ballast.platform.lease;

import dev.ballast.platform.Scope;

/**
 * Something that falls due.
 *
 * @param kind picks the {@link LeaseHandler}
 * @param holder tells apart the leases of one kind in one scope
 */
public record Lease(Scope scope, String kind, String holder) {
    /** The only lease of its kind in the scope. */
    public Lease(Scope scope, String kind) {
        this(scope, kind, "");
    }
}
