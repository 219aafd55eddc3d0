package dev.ballast.experts.delivery.fastdeploy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import tools.jackson.databind.JsonNode;

/**
 * Stands in for two FastDeploy instances of two tensor-parallel ranks each, over real HTTP. It follows their documented
 * replies; the test plays the coordinator's background thread by setting its status.
 */
public final class SimulatedDeployment implements AutoCloseable {
    public static final String PASSWORD = "s3cret-word";

    /** Not what Ballast foresees, and with an expert twice on a rank, as FastDeploy allows. */
    static final int[][] ENGINES_PLAN = {{0, 0, 7, 0, 2, 6, 1, 3, 5, 1, 1, 4}, {7, 7, 0, 7, 5, 1, 6, 4, 2, 6, 6, 3}};

    static final int[][] START_UP_PLAN = {{0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3}};

    private static final Map<String, Object> START_UP_FILE =
            planFile(new long[][] {{1, 1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1, 1}}, START_UP_PLAN);

    final List<Node> nodes = List.of(new Node(), new Node());
    final AtomicInteger triggers = new AtomicInteger();
    final AtomicInteger switches = new AtomicInteger();

    /** By path and action: runs once, with the caller's port, when such a call has had its effect. */
    final Map<String, IntConsumer> beforeNextReply = new ConcurrentHashMap<>();

    volatile String status = "FREE";
    volatile Map<String, Object> workload = START_UP_FILE;

    /** What the plan file holds once a trigger has come. */
    volatile Map<String, Object> nextWorkload = Map.of();

    volatile int addressListBytes = 1024;
    volatile boolean switchesAtOnce = true;

    /** The callers' ports, which tell connections apart. */
    final Set<Integer> readFrom = ConcurrentHashMap.newKeySet();

    volatile int commandFrom;

    volatile List<String> triggeredFor;
    volatile boolean dropsTriggerReply;

    final class Node {
        final AtomicInteger clears = new AtomicInteger();
        final AtomicInteger polls = new AtomicInteger();
        volatile long[][][] snapshot = new long[2][2][8];
        volatile int[] loadResults = {0, 0};
        private final HttpServer server;

        Node() {
            try {
                server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
            server.createContext("/", this::serve);
            server.start();
        }

        String address() {
            return "127.0.0.1:" + server.getAddress().getPort();
        }

        void stop() {
            server.stop(0);
        }

        private void serve(HttpExchange exchange) throws IOException {
            JsonNode request = Api.JSON.readTree(exchange.getRequestBody());
            String action = request.path("action").asString("");
            if (!request.path("passwd").asString("").equals(PASSWORD)) {
                reply(exchange, 401, Map.of("code", 1, "msg", "user or passwd is invalid"));
                return;
            }
            String call = exchange.getRequestURI().getPath() + " " + action;
            if (call.startsWith("/rearrange_experts")) {
                commandFrom = exchange.getRemoteAddress().getPort();
            } else {
                readFrom.add(exchange.getRemoteAddress().getPort());
            }
            switch (call) {
                case "/get_per_expert_tokens_stats " -> {
                    clears.addAndGet(request.path("clear_stat").asBoolean(false) ? 1 : 0);
                    interrupt(call, exchange);
                    reply(exchange, 200, Map.of("code", 0, "msg", "ok", "data", snapshot));
                    polls.incrementAndGet();
                }
                case "/check_redundant " ->
                    reply(
                            exchange,
                            200,
                            Map.of(
                                    "code",
                                    0,
                                    "msg",
                                    "ok",
                                    "status",
                                    status,
                                    "data",
                                    request.has("check_get_workloads") ? workload : Map.of()));
                case "/check_redundant check_load_weight_result" ->
                    reply(exchange, 200, Map.of("code", 0, "msg", "ok", "data", loadResults));
                case "/rearrange_experts " -> {
                    triggeredFor = request.get("ips")
                            .valueStream()
                            .map(JsonNode::asString)
                            .toList();
                    trigger(call, exchange);
                }
                case "/rearrange_experts update_weight_from_tensor" ->
                    command(call, exchange, "LOAD_SUCC", switchesAtOnce ? "DONE" : "LOAD_SUCC", switches);
                default -> reply(exchange, 400, Map.of("code", 1, "msg", "invalid action " + action));
            }
        }

        private void trigger(String call, HttpExchange exchange) throws IOException {
            int size = String.join(";", triggeredFor).length();
            if (size > addressListBytes) {
                reply(
                        exchange,
                        500,
                        Map.of("code", 1, "msg", "actual ips size " + size + ", max limit " + addressListBytes));
                return;
            }
            workload = nextWorkload;
            nodes.forEach(node -> node.loadResults = new int[] {0, 0});
            command(call, exchange, "FREE", "DOING", triggers);
        }

        private void command(String call, HttpExchange exchange, String from, String to, AtomicInteger calls)
                throws IOException {
            boolean allowed = status.equals(from);
            status = allowed ? to : status;
            calls.incrementAndGet();
            interrupt(call, exchange);
            if (dropsTriggerReply) {
                exchange.close();
            } else {
                reply(
                        exchange,
                        allowed ? 200 : 400,
                        Map.of("code", allowed ? 0 : 1, "msg", allowed ? "ok" : "actual status " + status));
            }
        }
    }

    public List<String> addresses() {
        return nodes.stream().map(Node::address).toList();
    }

    static Map<String, Object> planFile(long[][] loads, int[][] placement) {
        return Map.of("tokens_per_expert_stats_list", loads, "ep_rank_to_expert_id_list", placement);
    }

    /** Its ranks have counted these tokens, and it will plan from them when it is triggered. */
    public void serve(long[][] loads) {
        nodes.forEach(node -> node.snapshot = new long[][][] {loads, loads});
        nextWorkload = planFile(loads, ENGINES_PLAN);
    }

    public boolean isStaging() {
        return status.equals("DOING");
    }

    /** As a switch, a clear and a restart do. */
    void resetCounters() {
        nodes.forEach(node -> node.snapshot = new long[2][2][8]);
    }

    void restart() {
        workload = START_UP_FILE;
        nodes.forEach(node -> node.loadResults = new int[] {0, 0});
        resetCounters();
        status = "FREE";
    }

    public void staged() {
        nodes.forEach(node -> node.loadResults = new int[] {1, 1});
        status = "LOAD_SUCC";
    }

    @Override
    public void close() {
        nodes.forEach(Node::stop);
    }

    private void interrupt(String call, HttpExchange exchange) {
        IntConsumer fault = beforeNextReply.remove(call);
        if (fault != null) {
            fault.accept(exchange.getRemoteAddress().getPort());
        }
    }

    private static void reply(HttpExchange exchange, int status, Object body) throws IOException {
        byte[] bytes = Api.JSON.writeValueAsBytes(body);
        exchange.sendResponseHeaders(status, bytes.length);
        try (exchange) {
            exchange.getResponseBody().write(bytes);
        }
    }
}
