package dev.ballast.roster.collective;

/** What a collective does once all ranks have come. */
public enum CollectiveOperation {
    BARRIER,
    ALL_GATHER,
    ALL_REDUCE
}
