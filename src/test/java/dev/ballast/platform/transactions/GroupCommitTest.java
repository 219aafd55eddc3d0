package dev.ballast.platform.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.testing.ServerTest;
import jakarta.persistence.QueryTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;

class GroupCommitTest extends ServerTest {
    private static final String FIRST = "first";

    private final Scope scope = new Scope(job, "test");
    private final List<List<String>> groups = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Void> gate = new CompletableFuture<>();

    @Autowired
    private Transactions transactions;

    @Autowired
    private JdbcTemplate jdbc;

    @Autowired
    private Jobs jobs;

    @BeforeEach
    void declare() {
        jobs.declare(scope, () -> scope);
    }

    @Test
    void writesThatQueueShareACommitAndGetTheirOwnAnswers() {
        assertThat(submitTogether("a", "b", "c")).containsExactly("A", "B", "C");
        assertThat(groups).containsExactly(List.of(FIRST), List.of("a", "b", "c"));
        assertThat(stored()).containsExactly("a", "b", "c", FIRST);
    }

    @Test
    void aRefusalFailsOnlyItsOwnWrite() {
        assertThat(submitTogether("a", "refused", "c")).containsExactly("A", "Refusal", "C");
        assertThat(stored()).containsExactly("a", "c", FIRST);
    }

    @Test
    void aValueThatCannotBeStoredFailsOnlyItsOwnWrite() {
        assertThat(submitTogether("a", "long".repeat(100), "c"))
                .containsExactly("A", "DataIntegrityViolationException", "C");
        assertThat(stored()).containsExactly("a", "c", FIRST);
    }

    @Test
    void noWriteOfAGroupThatFailsIsAcknowledged() {
        assertThat(submitTogether("a", "outage")).containsOnly("QueryTimeoutException");
        assertThat(stored()).containsExactly(FIRST);
    }

    @Test
    void aReadSeesNoCommitThatCameAfterItsFirstQuery() {
        List<String> seen = transactions.read(() -> {
            stored();
            CompletableFuture.runAsync(() -> transactions.run(scope, () -> store("late")))
                    .join();
            return jdbc.queryForList("select feature from job_feature where job = ?", String.class, job);
        });

        assertThat(seen).containsExactly("test");
        assertThat(stored()).containsExactly("late");
    }

    /** Queues the writes behind a first one. Returns each one's answer, or the name of its failure. */
    private List<String> submitTogether(String... writes) {
        GroupCommit<String, String> commits = new GroupCommit<>(transactions, opened -> new Writes());
        List<CompletableFuture<String>> answers = new ArrayList<>();
        for (String write : Stream.concat(Stream.of(FIRST), Stream.of(writes)).toList()) {
            answers.add(CompletableFuture.supplyAsync(() -> commits.submit(scope, write), task -> {
                Thread thread = new Thread(task);
                thread.start();
                org.awaitility.Awaitility.await()
                        .atMost(Duration.ofMinutes(1))
                        .pollInterval(Duration.ofMillis(5))
                        .until(() -> !groups.isEmpty() && thread.getState() == Thread.State.WAITING);
            }));
        }
        gate.complete(null);
        return answers.stream()
                .skip(1)
                .map(answer -> answer.exceptionally(
                                failure -> failure.getCause().getClass().getSimpleName())
                        .join())
                .toList();
    }

    private void store(String write) {
        jdbc.update("insert into job_feature (job, feature) values (?, ?)", job, write);
    }

    private List<String> stored() {
        return jdbc.queryForList(
                "select feature from job_feature where job = ? and feature <> 'test' order by feature",
                String.class,
                job);
    }

    private final class Writes implements GroupCommit.Group<String, String> {
        @Override
        public void prepare(List<String> writes) {
            groups.add(writes);
            gate.join();
        }

        @Override
        public String apply(String write) {
            switch (write) {
                case "refused" -> throw Refusal.invalid("no");
                case "outage" -> throw new QueryTimeoutException("away");
                default -> store(write);
            }
            return write.toUpperCase(Locale.ROOT);
        }
    }
}
