package dev.ballast.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.Incident;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class TimelineTest {
    @Test
    void placesTheRunsOwnIncidentsAndDrawsAnOpenOneToTheEnd() {
        Timeline timeline = Timeline.of(
                at(100),
                at(300),
                List.of(
                        incident(Cause.HANG, 250, null),
                        incident(Cause.CRASH, 120, at(150)),
                        incident(Cause.CRASH, 40, at(60))));

        assertThat(timeline.lanes().get(Cause.CRASH))
                .extracting(Timeline.Span::style)
                .containsExactly("left: 10.00%; width: 15.00%");
        assertThat(timeline.lanes().get(Cause.HANG))
                .extracting(Timeline.Span::style)
                .containsExactly("left: 75.00%; width: 25.00%");
    }

    private static Incident incident(Cause cause, long from, Instant to) {
        return new Incident(1, 1, cause, "w0", 0, "host", List.of(), "", null, null, "", at(from), to, 0);
    }

    private static Instant at(long second) {
        return Instant.ofEpochSecond(second);
    }
}
