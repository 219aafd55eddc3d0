package dev.ballast.proof;

import java.util.List;

/** One feature's share of the traffic. Its constructor declares what it needs. */
interface Workload {
    /** Under which its writes are recorded. */
    String ledger();

    /** One step for each of its clients, which repeats it on a thread of its own. */
    List<Runnable> clients();

    /** Reads back what the server has, once the clients have stopped. */
    void audit();
}
