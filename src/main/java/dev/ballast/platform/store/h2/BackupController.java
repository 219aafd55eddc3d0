package dev.ballast.platform.store.h2;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Store;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.sql.SQLException;
import org.springframework.http.HttpHeaders;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class BackupController {
    private static final String ZIP = "application/zip";

    private final Store store;

    BackupController(Store store) {
        this.store = store;
    }

    @Operation(
            summary = "Download a backup of the H2 store",
            description = "It holds every write that was acknowledged before the request. `ballast restore` reads it.")
    @ApiResponse(
            responseCode = "200",
            description = "The backup",
            content = @Content(mediaType = ZIP, schema = @Schema(type = "string", format = "binary")))
    @Conflicts("The store is PostgreSQL")
    @GetMapping("/api/v1/admin/backup")
    void backup(HttpServletResponse response) throws IOException {
        try (FileChannel snapshot = snapshot()) {
            response.setContentType(ZIP);
            response.setHeader(HttpHeaders.CONTENT_DISPOSITION, "attachment; filename=\"ballast-backup.zip\"");
            Backups.zip(snapshot, response.getOutputStream());
        }
    }

    private FileChannel snapshot() {
        if (!(store instanceof H2Store h2)) {
            throw Refusal.conflict("the store is PostgreSQL; back it up with pg_dump");
        }
        try {
            return Backups.snapshot(h2);
        } catch (IOException | SQLException failure) {
            throw Refusal.unavailable(
                    "the store could not be copied (%s); the data folder needs room for two more",
                    failure.getMessage());
        }
    }
}
