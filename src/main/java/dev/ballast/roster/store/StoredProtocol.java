package dev.ballast.roster.store;

import dev.ballast.roster.rules.members.Protocol;

/** Names the class of the {@link Protocol} that a member's document may hold, which an adapter provides. */
public interface StoredProtocol {
    Class<? extends Protocol> type();
}
