package dev.ballast.platform.waiting;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.postgres.Notifications;
import jakarta.annotation.PostConstruct;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.springframework.stereotype.Component;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Tells waiters on every replica to read again. A wake-up is only a hint: the database holds the answer. */
@Component
public class Wakeups {
    private final Notifications notifications;
    private final Map<Scope, Map<String, Set<Runnable>>> listeners = new HashMap<>();

    Wakeups(Notifications notifications) {
        this.notifications = notifications;
    }

    @PostConstruct
    void listenToOtherReplicas() {
        notifications.listen(new Notifications.Listener() {
            @Override
            public void received(String message) {
                decode(message).ifPresent(Wakeups.this::wakeHere);
            }

            @Override
            public void mayHaveMissed() {
                scopes().forEach(scope -> wakeHere(Topic.all(scope)));
            }
        });
    }

    /** Wakes all the scope's waiters once the present transaction commits. Each reads again, so wake only for news. */
    public void wake(Scope scope) {
        wake(Topic.all(scope));
    }

    /** Wakes the topic's waiters once the present transaction commits. */
    public void wake(Topic topic) {
        Pending pending = (Pending) TransactionSynchronizationManager.getResource(this);
        if (pending == null) {
            pending = new Pending();
            TransactionSynchronizationManager.registerSynchronization(pending);
            TransactionSynchronizationManager.bindResource(this, pending);
        }
        pending.topics.add(topic);
    }

    /** One transaction's wake-ups. */
    private final class Pending implements TransactionSynchronization {
        private final Set<Topic> topics = new LinkedHashSet<>();

        @Override
        public void beforeCommit(boolean readOnly) {
            notifications.send(topics.stream().map(Wakeups::encode));
        }

        @Override
        public void afterCompletion(int status) {
            TransactionSynchronizationManager.unbindResource(Wakeups.this);
            // A commit that failed may have taken effect all the same.
            if (status != STATUS_ROLLED_BACK) {
                topics.forEach(Wakeups.this::wakeHere);
            }
        }
    }

    /** A key that does not fit is left out, which wakes the whole scope. */
    static String encode(Topic topic) {
        String scope = topic.scope().job() + " " + topic.scope().feature() + " ";
        return scope.length() + topic.key().length() > Notifications.LONGEST_MESSAGE ? scope : scope + topic.key();
    }

    /** Empty for what another program sent on the channel. */
    static Optional<Topic> decode(String message) {
        String[] parts = message.split(" ", 3);
        try {
            return parts.length < 3
                    ? Optional.empty()
                    : Optional.of(new Topic(new Scope(parts[0], parts[1]), parts[2]));
        } catch (Refusal noJobName) {
            return Optional.empty();
        }
    }

    void wakeHere(Topic topic) {
        listenersOf(topic).forEach(Runnable::run);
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

    private synchronized List<Scope> scopes() {
        return List.copyOf(listeners.keySet());
    }

    private synchronized List<Runnable> listenersOf(Topic topic) {
        Map<String, Set<Runnable>> byKey = listeners.getOrDefault(topic.scope(), Map.of());
        return topic.key().isEmpty()
                ? byKey.values().stream().flatMap(Set::stream).toList()
                : List.copyOf(byKey.getOrDefault(topic.key(), Set.of()));
    }
}
