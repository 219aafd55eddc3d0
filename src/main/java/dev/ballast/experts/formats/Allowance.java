package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;

/** The limits on one input, and what is left of them. Readers ask before they allocate. */
final class Allowance {
    static final int BYTES = 256 << 20;
    static final int COUNTS = 32 << 20;
    static final int LAYERS = 1024;
    static final int COLUMNS = 65_536;
    static final int FILES = 65_535;

    /** What an array's header and the reference to it weigh, in counts. */
    private static final int ROW_OVERHEAD = 3;

    private long bytes;
    private long counts;

    void takeBytes(long more) {
        if (more > BYTES - bytes) {
            throw Refusal.tooLarge("the input is over the limit of %d MiB, unpacked; give fewer steps", BYTES >> 20);
        }
        bytes += more;
    }

    int bytesLeft() {
        return (int) (BYTES - bytes);
    }

    void takeRows(long rows, long columns, String place) {
        checkColumns(columns, place);
        if (rows > (COUNTS - counts) / (columns + ROW_OVERHEAD)) {
            throw Refusal.tooLarge("%s takes the input over the limit of %d counts; give fewer steps", place, COUNTS);
        }
        counts += rows * (columns + ROW_OVERHEAD);
    }

    static void checkColumns(long columns, String place) {
        if (columns > COLUMNS) {
            throw Refusal.tooLarge("%s has rows of over %d values, which is the limit", place, COLUMNS);
        }
    }

    static void checkLayers(long layers, String place) {
        if (layers > LAYERS) {
            throw Refusal.tooLarge("%s has over %d layers, which is the limit", place, LAYERS);
        }
    }
}
