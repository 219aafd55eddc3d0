package dev.ballast.experts.delivery.fastdeploy;

import java.util.stream.Stream;

/** FastDeploy's {@code RearrangeExpertStatus}, as its coordinator shows it. */
public enum EngineStatus {
    FREE,
    DOING,
    LOAD_SUCC,
    DONE,
    /** The coordinator has not been reached, or said something else. */
    UNKNOWN;

    static EngineStatus parse(String text) {
        return Stream.of(values())
                .filter(status -> status.name().equals(text))
                .findAny()
                .orElse(UNKNOWN);
    }
}
