package dev.ballast.federation.selection;

import java.util.List;

/**
 * A selector's choice.
 *
 * @param cutoff what it takes to explain later why another client was passed over
 */
public record Selection(List<Pick> picks, Cutoff cutoff) {}
