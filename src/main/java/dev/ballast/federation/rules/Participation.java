package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How evenly the clients that pass the label filter have taken part. */
public record Participation(
        int clients,

        @Schema(description = "Clients with at least one counted result")
        int contributors,

        @Schema(description = "Jain's index of counted results: 1 when all have as many, 1/clients when one has all")
        @Nullable
        Double evenness,

        List<Bar> histogram) {

    /** So many clients have so many counted results. */
    @Schema(name = "ParticipationBar")
    public record Bar(int results, int clients) {}

    public static Participation of(List<Bar> histogram) {
        int clients = 0;
        int contributors = 0;
        double sum = 0;
        double squares = 0;
        for (Bar bar : histogram) {
            clients += bar.clients();
            contributors += bar.results() > 0 ? bar.clients() : 0;
            sum += (double) bar.clients() * bar.results();
            squares += (double) bar.clients() * bar.results() * bar.results();
        }
        return new Participation(clients, contributors, sum > 0 ? sum * sum / (clients * squares) : null, histogram);
    }
}
