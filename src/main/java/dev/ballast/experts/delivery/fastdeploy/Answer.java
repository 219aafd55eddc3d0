package dev.ballast.experts.delivery.fastdeploy;

import org.jspecify.annotations.Nullable;

/** What an instance said, or why it said nothing. */
record Answer<T>(@Nullable T value, @Nullable String fault) {
    static <T> Answer<T> of(T value) {
        return new Answer<>(value, null);
    }

    static <T> Answer<T> failed(String fault) {
        return new Answer<>(null, fault);
    }

    T orElse(T otherwise) {
        return value == null ? otherwise : value;
    }
}
