package dev.ballast.platform.store;

import jakarta.validation.constraints.NotBlank;
import java.nio.file.Path;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/** Where the H2 store lives. */
@Validated
@ConfigurationProperties("ballast")
public record StoreProperties(@NotBlank String dataDir) {
    public Path folder() {
        return Path.of(dataDir).toAbsolutePath().normalize();
    }
}
