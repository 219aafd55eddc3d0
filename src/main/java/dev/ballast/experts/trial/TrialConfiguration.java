package dev.ballast.experts.trial;

import dev.ballast.experts.rules.trial.Participant;
import dev.ballast.experts.rules.trial.Trial;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.experts.store.Columns;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.store.RowMapping;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.timers.TimerHandler;
import java.util.List;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class TrialConfiguration {
    @Bean
    RowMapping<Trial> trialRows() {
        return documents(Trial.class, "trial", "number");
    }

    @Bean
    RowMapping<Participant> participantRows() {
        return documents(Participant.class, "trial_participant", "replica");
    }

    @Bean
    TimerHandler trialTimeLimit(ExpertWriter writer) {
        return new TimerHandler(
                TrialRules.TIME_LIMIT.kind(), (scope, holders) -> writer.run(scope.job(), TrialRules::timeLimitPassed));
    }

    private static <V> RowMapping<V> documents(Class<V> type, String table, String key) {
        return new RowMapping<>(
                type,
                table,
                List.of("job", key),
                row -> Documents.read(row.text("document"), type),
                value -> new Columns().document("document", value));
    }
}
