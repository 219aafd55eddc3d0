package dev.ballast.federation;

import dev.ballast.federation.selection.Policy;
import dev.ballast.federation.selection.Situation;
import dev.ballast.federation.selection.Yardstick;

/** How a round's first choice was made: enough to say, for any client, why it was passed over. */
record Rationale(Policy selector, Situation situation, Yardstick yardstick) {}
