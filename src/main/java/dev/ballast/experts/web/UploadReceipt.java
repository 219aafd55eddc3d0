package dev.ballast.experts.web;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** The answer to a load file, sent once its total is committed. */
record UploadReceipt(
        @Schema(description = "False for a retry") boolean counted,
        @Schema(description = "The open window") long window,

        @Schema(description = "The version of the live placement")
        long placementVersion,

        @Schema(description = "What was guessed in reading the file")
        List<String> notes) {}
