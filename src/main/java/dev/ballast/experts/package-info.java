/** Expert balancing. The rules decide, the store keeps what they decided, and a delivery takes it to the engine. */
@NullMarked
package dev.ballast.experts;

import org.jspecify.annotations.NullMarked;
