package dev.ballast.experts.formats.input;

import dev.ballast.platform.Refusal;

/** The limits on one input, and what is left of them. Readers ask before they allocate. */
public final class Allowance {
    static final int FILE_BYTES = 256 << 20;
    static final long TOTAL_BYTES = 2L << 30;
    static final int COUNTS = 32 << 20;
    public static final int LAYERS = 1024;
    public static final int COLUMNS = 65_536;
    static final int FILES = 60_000;

    /** What an array's header and the reference to it weigh, in counts. */
    private static final int ROW_OVERHEAD = 3;

    private long bytes;
    private long counts;

    /** For the files of a folder or an archive, which are in memory one at a time. */
    public void takeBytes(long more) {
        if (more > TOTAL_BYTES - bytes) {
            throw Refusal.tooLarge("the files are over the limit of %d GiB in all, unpacked", TOTAL_BYTES >> 30);
        }
        bytes += more;
    }

    public static void checkFile(long size) {
        if (size > FILE_BYTES) {
            throw Refusal.tooLarge(
                    "the file is over the limit of %d MiB, unpacked; give fewer steps", FILE_BYTES >> 20);
        }
    }

    public static void checkFiles(long files) {
        if (files > FILES) {
            throw Refusal.tooLarge("there are over %d files, which is the limit", FILES);
        }
    }

    public void takeRows(long rows, long columns, String place) {
        checkColumns(columns, place);
        if (rows > (COUNTS - counts) / (columns + ROW_OVERHEAD)) {
            throw Refusal.tooLarge("%s takes the input over the limit of %d counts; give fewer steps", place, COUNTS);
        }
        counts += rows * (columns + ROW_OVERHEAD);
    }

    public static void checkColumns(long columns, String place) {
        if (columns > COLUMNS) {
            throw Refusal.tooLarge("%s has rows of over %d values, which is the limit", place, COLUMNS);
        }
    }

    public static void checkLayers(long layers, String place) {
        if (layers > LAYERS) {
            throw Refusal.tooLarge("%s has over %d layers, which is the limit", place, LAYERS);
        }
    }
}
