package dev.ballast.platform.waiting;

import dev.ballast.platform.Scope;

/**
 * What a waiter listens to: one key of a scope, such as a client's id.
 *
 * @param key empty for the whole scope. Waking the whole scope wakes the waiters of all its keys
 */
public record Topic(Scope scope, String key) {
    public static Topic all(Scope scope) {
        return new Topic(scope, "");
    }
}
