package dev.ballast.platform.store;

import jakarta.validation.constraints.NotBlank;
import java.nio.file.Path;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.validation.annotation.Validated;

/**
 * Where the H2 store lives.
 *
 * @param startEmpty whether to start with no jobs although the other kind of store has some
 */
@Validated
@ConfigurationProperties("ballast")
public record StoreProperties(@NotBlank String dataDir, boolean startEmpty) {
    public Path folder() {
        return Path.of(dataDir).toAbsolutePath().normalize();
    }
}
