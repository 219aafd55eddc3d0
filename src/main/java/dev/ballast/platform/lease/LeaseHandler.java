package dev.ballast.platform.lease;

import dev.ballast.platform.Scope;
import java.util.List;
import java.util.function.BiConsumer;

/** A bean that acts when leases of one kind fall due. */
public interface LeaseHandler {
    String kind();

    /**
     * Runs under the scope's lock, in the transaction that removes the leases, so it takes effect once whichever replica
     * dies. It may grant them again. If it throws, it is called again a little later.
     */
    void expired(Scope scope, List<String> holders);

    static LeaseHandler of(String kind, BiConsumer<Scope, List<String>> action) {
        return new LeaseHandler() {
            @Override
            public String kind() {
                return kind;
            }

            @Override
            public void expired(Scope scope, List<String> holders) {
                action.accept(scope, holders);
            }
        };
    }
}
