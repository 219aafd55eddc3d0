package dev.ballast.binding.tools;

/** One kind of output of one command. A reader is used once, and takes the lines in order. */
abstract class OutputReader {
    final Statements found;

    OutputReader(Statements found) {
        this.found = found;
    }

    abstract boolean recognises(Text text);

    /** Ignores a line that is no part of its table, and refuses a row that it cannot be sure of. */
    abstract void read(String line);

    void finish() {}
}
