package dev.ballast.roster.web;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.Lineup;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.supervision.GenerationSummary;
import dev.ballast.roster.rules.supervision.Incident;
import dev.ballast.roster.store.GenerationRows;
import dev.ballast.roster.store.IncidentRows;
import dev.ballast.roster.store.ProgressRows;
import dev.ballast.roster.store.RosterStore;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** A roster's generations and incidents, those under way included. */
@Service
public class GenerationHistory {
    private final RosterStore store;
    private final GenerationRows rows;
    private final IncidentRows incidents;
    private final ProgressRows progress;
    private final Transactions transactions;
    private final Clock clock;

    /** One row of a generation's rank table. */
    public record Place(@Nullable Integer rank, Role role, int index, String name, String endpoint) {}

    /** Who had which place in a generation. */
    public record RankTable(long generation, List<Place> places) {}

    GenerationHistory(
            RosterStore store,
            GenerationRows rows,
            IncidentRows incidents,
            ProgressRows progress,
            Transactions transactions,
            Clock clock) {
        this.store = store;
        this.rows = rows;
        this.incidents = incidents;
        this.progress = progress;
        this.transactions = transactions;
        this.clock = clock;
    }

    /** Newest first. */
    public Page<GenerationSummary> list(String job, Paging paging) {
        return transactions.read(() -> {
            RosterData data = store.get(job).data();
            Generation latest = data.generation();
            List<GenerationSummary> found = new ArrayList<>(rows.before(job, paging.beforeId(), paging.size() + 1));
            if (data.run().unbooked() && latest.number() < paging.beforeId()) {
                found.add(0, data.run().summary(latest, progress.training(job, latest.number()), clock.instant()));
            }
            return Page.of(found, paging, GenerationSummary::number, summary -> summary);
        });
    }

    /** Newest first. */
    public Page<Incident> incidents(String job, Paging paging) {
        return transactions.read(() -> {
            RosterData data = store.get(job).data();
            Generation latest = data.generation();
            Map<Long, Incident> found = new TreeMap<>(Comparator.reverseOrder());
            data
                    .run()
                    .openIncidents(latest.formedAt(), progress.training(job, latest.number()), clock.instant())
                    .stream()
                    .filter(open -> open.number() < paging.beforeId())
                    .forEach(open -> found.put(open.number(), open));
            incidents
                    .before(job, paging.beforeId(), paging.size() + 1)
                    .forEach(closed -> found.put(closed.number(), closed));
            return Page.of(List.copyOf(found.values()), paging, Incident::number, incident -> incident);
        });
    }

    public RankTable ranks(String job, long number) {
        Generation latest = store.get(job).data().generation();
        Generation generation = number > 0 && number == latest.number()
                ? latest
                : rows.find(job, number)
                        .orElseThrow(() -> Refusal.notFound(
                                "the roster has no generation %d; it is at %d, and keeps the last %d",
                                number, latest.number(), GenerationRows.KEPT));
        Lineup lineup = generation.lineup(List.of());
        List<Place> places = new ArrayList<>();
        for (Role role : Role.values()) {
            List<Generation.Seat> row = generation.of(role);
            for (int position = 0; position < row.size(); position++) {
                Generation.Seat seat = row.get(position);
                places.add(new Place(
                        lineup.rankOf(role, position),
                        role,
                        lineup.indexOf(role, position),
                        seat.name(),
                        seat.endpoint().toString()));
            }
        }
        return new RankTable(number, places);
    }
}
