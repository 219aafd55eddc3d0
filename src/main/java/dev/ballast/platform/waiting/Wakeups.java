package dev.ballast.platform.waiting;

import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Transactions;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.stereotype.Component;

/** Tells waiters to read again. A wake-up is only a hint: the database holds the answer. */
@Component
public class Wakeups {
    private final Transactions transactions;
    private final Map<Scope, Map<String, Set<Runnable>>> listeners = new HashMap<>();

    Wakeups(Transactions transactions) {
        this.transactions = transactions;
    }

    /** Wakes all the scope's waiters once the present transaction commits. Each reads again, so wake only for news. */
    public void wake(Scope scope) {
        wake(Topic.all(scope));
    }

    /** Wakes the topic's waiters once the present transaction commits. */
    public void wake(Topic topic) {
        transactions.afterCommit(() -> listenersOf(topic).forEach(Runnable::run));
    }

    synchronized void subscribe(Topic topic, Runnable listener) {
        listeners
                .computeIfAbsent(topic.scope(), scope -> new HashMap<>())
                .computeIfAbsent(topic.key(), key -> new HashSet<>())
                .add(listener);
    }

    synchronized void unsubscribe(Topic topic, Runnable listener) {
        listeners.computeIfPresent(topic.scope(), (scope, byKey) -> {
            byKey.computeIfPresent(
                    topic.key(), (key, present) -> present.remove(listener) && present.isEmpty() ? null : present);
            return byKey.isEmpty() ? null : byKey;
        });
    }

    private synchronized List<Runnable> listenersOf(Topic topic) {
        Map<String, Set<Runnable>> byKey = listeners.getOrDefault(topic.scope(), Map.of());
        return topic.key().isEmpty()
                ? byKey.values().stream().flatMap(Set::stream).toList()
                : List.copyOf(byKey.getOrDefault(topic.key(), Set.of()));
    }
}
