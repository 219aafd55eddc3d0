package dev.ballast.console;

import dev.ballast.federation.rules.Evaluation;
import dev.ballast.federation.rules.Goal;
import dev.ballast.federation.rules.Participation;
import dev.ballast.federation.rules.RoundState;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.web.FederationView;
import dev.ballast.federation.web.FederationViews;
import dev.ballast.federation.web.OperatorCalls;
import dev.ballast.job.Jobs;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.util.Comparator;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;

/** A job's federated rounds. */
@Controller
class FederationPages {
    private static final int CHARTED = 500;
    private static final int ROUNDS_ON_A_PAGE = 15;
    private static final int CLIENTS_ON_A_PAGE = 100;
    private static final int FAILURES_SHOWN = 10;

    private final Jobs jobs;
    private final FederationViews federations;
    private final OperatorCalls operator;

    FederationPages(Jobs jobs, FederationViews federations, OperatorCalls operator) {
        this.jobs = jobs;
        this.federations = federations;
        this.operator = operator;
    }

    @GetMapping("/console/jobs/{job}/federation")
    String page(
            @PathVariable String job,
            @RequestParam(defaultValue = "") String search,
            @RequestParam(required = false) @Nullable String cursor,
            @RequestParam(required = false) @Nullable String rounds,
            Model model) {
        FederationView federation = federations.show(job);
        Page<RoundView> listed = federations.rounds(job, new Paging(rounds, ROUNDS_ON_A_PAGE));
        IntSummaryStatistics span =
                listed.items().stream().mapToInt(RoundView::number).summaryStatistics();
        Paging paging = new Paging(cursor, CLIENTS_ON_A_PAGE);
        List<RoundView> completed = federations.rounds(job, Paging.first(CHARTED)).items().stream()
                .filter(round -> round.state() == RoundState.COMPLETED)
                .sorted(Comparator.comparingInt(RoundView::number))
                .toList();
        Participation participation = federations.participation(job);
        model.addAttribute("job", jobs.show(job))
                .addAttribute("federation", federation)
                .addAttribute("rounds", listed)
                .addAttribute("failures", federations.failures(job, span.getMin(), span.getMax(), FAILURES_SHOWN))
                .addAttribute(
                        "staleness",
                        federation.settings().asynchronous()
                                ? federations.meanStaleness(job, span.getMin(), span.getMax())
                                : null)
                .addAttribute("loss", byRound("Loss", completed, RoundView::loss, Evaluation::loss))
                .addAttribute("accuracy", byRound("Accuracy", completed, RoundView::accuracy, Evaluation::accuracy))
                .addAttribute("participation", participation)
                .addAttribute("histogram", histogram(participation.histogram()))
                .addAttribute("search", search)
                .addAttribute("paging", paging)
                .addAttribute("clients", federations.searchClients(job, search.strip(), paging));
        return "federation";
    }

    /** The API's route takes JSON, and a button sends a form. */
    @PostMapping("/console/jobs/{job}/federation/resume")
    ResponseEntity<Void> resume(@PathVariable String job) {
        operator.resume(job, Goal.UNCHANGED);
        return ResponseEntity.noContent().build();
    }

    private static Chart byRound(
            String what,
            List<RoundView> rounds,
            Function<RoundView, @Nullable Number> trained,
            Function<Evaluation, @Nullable Number> evaluated) {
        List<Chart.Series> series = Stream.of(
                        Chart.line("Training", rounds, trained),
                        Chart.line(
                                "Evaluation",
                                rounds,
                                round -> round.evaluation() == null ? null : evaluated.apply(round.evaluation())))
                .filter(line -> line.values().stream().anyMatch(Objects::nonNull))
                .toList();
        return new Chart(
                what + " by round",
                "Round",
                rounds.stream().map(RoundView::number).toList(),
                series,
                List.of());
    }

    private static Chart histogram(List<Participation.Bar> bars) {
        Chart.Series clients = new Chart.Series(
                "Clients", bars.stream().map(Participation.Bar::clients).toList(), Chart.Style.BARS);
        return new Chart(
                "Clients by the number of their results that counted",
                "Results counted",
                bars.stream().map(Participation.Bar::results).toList(),
                List.of(clients),
                List.of());
    }
}
