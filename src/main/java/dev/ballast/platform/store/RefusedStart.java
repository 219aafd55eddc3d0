package dev.ballast.platform.store;

import dev.ballast.platform.Refusal;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Reports a refusal to start, such as a data folder in use, by its message and not by a stack trace. */
class RefusedStart extends AbstractFailureAnalyzer<Refusal> {
    @Override
    protected FailureAnalysis analyze(Throwable failure, Refusal refusal) {
        return new FailureAnalysis(refusal.getMessage(), null, refusal);
    }
}
