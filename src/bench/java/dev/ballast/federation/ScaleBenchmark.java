package dev.ballast.federation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.BallastServer;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.federation.selection.Candidate;
import dev.ballast.federation.selection.ClientStatistics;
import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.federation.selection.Situation;
import dev.ballast.federation.selection.Timing;
import dev.ballast.federation.selection.Workload;
import dev.ballast.federation.store.FederationWriter;
import dev.ballast.platform.timers.TimerSweeper;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.FileSystemUtils;

/**
 * The cost of a poll and of a choice, as the registered clients grow. It runs the real server in this process, on H2
 * unless arguments such as {@code --spring.datasource.url=...} say otherwise. The sizes take turns, so that a busy
 * machine slows them alike.
 */
public final class ScaleBenchmark {
    private static final List<Integer> SIZES = List.of(1_000, 10_000, 100_000);
    private static final int CHOSEN = 1_000;
    private static final int WARM_UP_TURNS = 2;
    private static final int TURNS = 5;
    private static final int POLLS_PER_TURN = 500;
    private static final int BATCH = 5_000;

    private final Api api;
    private final FederationWriter writer;
    private final TimerSweeper sweeper;
    private final Random random = new Random(1);

    private ScaleBenchmark(ConfigurableApplicationContext server) {
        api = new Api(Integer.parseInt(server.getEnvironment().getRequiredProperty("local.server.port")));
        writer = server.getBean(FederationWriter.class);
        sweeper = server.getBean(TimerSweeper.class);
    }

    public static void main(String[] arguments) throws IOException {
        Path folder = Files.createTempDirectory(Path.of("target"), "scale");
        String[] settings = {
            "--server.port=0",
            "--ballast.paddle.port=0",
            "--logging.level.dev.ballast=warn",
            "--ballast.data-dir=" + folder
        };
        String[] all =
                Stream.concat(Arrays.stream(settings), Arrays.stream(arguments)).toArray(String[]::new);
        try (ConfigurableApplicationContext server = SpringApplication.run(BallastServer.class, all)) {
            new ScaleBenchmark(server).run();
        } finally {
            FileSystemUtils.deleteRecursively(folder);
        }
    }

    private void run() {
        SIZES.forEach(this::register);
        System.out.println("| Cost | 1,000 | 10,000 | 100,000 | Last over first | Last over middle | n log n allows |");
        System.out.println("|---".repeat(7) + "|");
        measure("A poll over HTTP, with its lease's renewal (ms of the server's CPU)", this::poll, false);
        measure("Opening a round: read, choose, store (ms of CPU)", this::openRound, true);
        Map<Integer, List<Candidate>> candidates =
                SIZES.stream().collect(Collectors.toMap(size -> size, this::candidates));
        for (SelectorKind policy : EnumSet.complementOf(EnumSet.of(SelectorKind.EVERYONE))) {
            measure(policy + " alone (ms of CPU)", size -> select(policy, candidates.get(size)), true);
        }
    }

    private void register(int size) {
        api.put(
                        base(size),
                        Map.of(
                                "clientsPerRound",
                                CHOSEN,
                                "overSelection",
                                1,
                                "minClients",
                                size,
                                "quorum",
                                1,
                                "clientLease",
                                "1d",
                                "roundDeadline",
                                "1d"))
                .ok();
        for (int from = 0; from < size; from += BATCH) {
            Map<String, Optional<ClientInfo>> infos = new HashMap<>();
            for (int id = from; id < Math.min(size, from + BATCH); id++) {
                ClientInfo info =
                        new ClientInfo("Android", random.nextDouble(2, 20), 10.0, random.nextInt(50, 5000), null);
                infos.put("c" + id, Optional.of(info));
            }
            writer.changeInGroup(job(size), rules -> rules.enrolment().register(infos, size));
        }
    }

    /** The round is answered but for one client, so that in every size all polls but that one's get a WAIT. */
    private double poll(int size) {
        answer(size, 1);
        double started = serverMillis();
        for (int poll = 0; poll < POLLS_PER_TURN; poll++) {
            api.get(base(size) + "/clients/c" + random.nextInt(size) + "/strategy")
                    .ok();
        }
        return (cpuMillis(sweeper::settle) + serverMillis() - started) / POLLS_PER_TURN;
    }

    private double openRound(int size) {
        answer(size, 0);
        double millis = cpuMillis(() -> writer.changeInGroup(job(size), rules -> {}));
        assertThat(api.get(base(size)).ok().at("/round/training").asInt()).isEqualTo(CHOSEN);
        return millis;
    }

    /** Reports for the chosen clients, and opens no further round. */
    private void answer(int size, int leftOut) {
        writer.change(
                job(size),
                rules -> rules.records().training().stream()
                        .skip(leftOut)
                        .map(each -> rules.report(
                                each.client(),
                                new TrainingResult(
                                        each.round(),
                                        random.nextDouble(),
                                        null,
                                        null,
                                        500,
                                        random.nextDouble(30, 300),
                                        null,
                                        null)))
                        .toList());
    }

    private double select(SelectorKind policy, List<Candidate> candidates) {
        return cpuMillis(() -> {
            Timing timing = Timing.of(new Workload(20, 32, 1, 600), candidates);
            Situation situation = new Situation(50, timing, policy == SelectorKind.BALANCED, 0.2, 30, null);
            assertThat(policy.select(candidates, CHOSEN, situation, random.nextLong())
                            .picks())
                    .hasSize(CHOSEN);
        });
    }

    /** Half of them have reported. */
    private List<Candidate> candidates(int size) {
        return IntStream.range(0, size)
                .mapToObj(id -> {
                    double loss = random.nextDouble();
                    ClientStatistics statistics = id % 2 == 0
                            ? ClientStatistics.startingAt(0)
                            : ClientStatistics.startingAt(0)
                                    .chosenIn(1)
                                    .withReport(random.nextDouble(1, 15))
                                    .withLoss(random.nextInt(1, 50), loss, loss);
                    return new Candidate(
                            "c" + id, random.nextInt(50, 5000), random.nextDouble(2, 20), 10, 900, statistics);
                })
                .toList();
    }

    /** Prints the median of the turns. */
    private static void measure(String name, IntToDoubleFunction cost, boolean mayGrow) {
        double[][] costs = new double[SIZES.size()][TURNS];
        for (int turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
            for (int index = 0; index < SIZES.size(); index++) {
                costs[index][Math.max(turn, 0)] = cost.applyAsDouble(SIZES.get(index));
            }
        }
        double[] medians = Arrays.stream(costs)
                .mapToDouble(turns -> Arrays.stream(turns).sorted().toArray()[TURNS / 2])
                .toArray();
        System.out.printf(
                Locale.ROOT,
                "| %s | %.2f | %.2f | %.2f | %.2f | %.2f | %s |%n",
                name,
                medians[0],
                medians[1],
                medians[2],
                medians[2] / medians[0],
                medians[2] / medians[1],
                mayGrow ? "167 and 12.5" : "-");
    }

    private static double cpuMillis(Runnable work) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long started = threads.getCurrentThreadCpuTime();
        work.run();
        return (threads.getCurrentThreadCpuTime() - started) / 1e6;
    }

    /** The CPU time of all threads but the caller's and the HTTP client's. */
    private static double serverMillis() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread ->
                        thread != Thread.currentThread() && !thread.getName().startsWith("HttpClient"))
                .mapToDouble(thread -> threads.getThreadCpuTime(thread.getId()) / 1e6)
                .sum();
    }

    private static String job(int size) {
        return "scale-" + size;
    }

    private static String base(int size) {
        return "/jobs/" + job(size) + "/federation";
    }
}
