package dev.ballast.proof;

import dev.ballast.platform.store.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalTime;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/**
 * Kills servers and their database under traffic from all features: {@code proof.CrashProof h2|postgresql [KILLS
 * [MINUTES]]}. With MINUTES it stops killing at that time, and its summary says how far it came.
 */
public final class CrashProof {
    /** H2 treats its file differently once that is 45 s old. */
    private static final Duration H2_AGE = Duration.ofSeconds(46);

    private static final int KILLS_WORTH_SHARING_CLASSES = 10;

    private CrashProof() {}

    public static void main(String[] args) throws Exception {
        Database database = Database.valueOf(args[0].toUpperCase(Locale.ROOT));
        Path folder = Files.createTempDirectory(Path.of("target"), "crash-proof");
        int kills = args.length > 1 ? Integer.parseInt(args[1]) : 50;
        Duration limit = args.length > 2 ? Duration.ofMinutes(Long.parseLong(args[2])) : Duration.ofDays(1);
        Judge judge = run(database, kills, limit, folder);
        System.out.println(judge.summary() + "\nThe history and the logs are in " + folder);
        Verdict.exit(judge.violations());
    }

    static Judge run(Database database, int kills, Duration limit, Path folder)
            throws IOException, InterruptedException {
        long end = System.nanoTime() + limit.toNanos();
        History history = new History();
        try (Cluster cluster = new Cluster(database, folder)) {
            if (kills >= KILLS_WORTH_SHARING_CLASSES) {
                cluster.shareClasses(folder);
            }
            cluster.start();
            try (Traffic traffic = new Traffic(cluster.replicas(), history)) {
                if (database == Database.H2) {
                    traffic.takeItEasy(true);
                    Thread.sleep(H2_AGE.toMillis());
                    traffic.takeItEasy(false);
                }
                for (int kill = 0; awaitWrites(traffic, history) && kill < kills && System.nanoTime() < end; kill++) {
                    Traffic.pause(750);
                    cluster.kill(kill, history);
                    Traffic.pause(500);
                    traffic.takeItEasy(true);
                    cluster.revive(kill);
                    traffic.takeItEasy(false);
                    System.err.printf("%tT kill %d of %d%n", LocalTime.now(), kill + 1, kills);
                }
                traffic.stopAndAudit();
                return new Judge(history.facts(), traffic.ledgers());
            }
        } finally {
            Files.write(
                    folder.resolve("history.txt"),
                    history.facts().stream().map(Fact::toString).toList());
        }
    }

    /** Lets every feature get going again before the next kill. */
    private static boolean awaitWrites(Traffic traffic, History history) {
        long since = System.nanoTime();
        while (!history.hasWritesSince(since, traffic.ledgers())) {
            if (System.nanoTime() - since > TimeUnit.MINUTES.toNanos(3)) {
                history.add(new Fact.Surprise("some feature took no write for three minutes"));
                return false;
            }
            Traffic.pause(50);
        }
        return true;
    }
}
