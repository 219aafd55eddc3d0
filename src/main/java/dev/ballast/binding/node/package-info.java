/** What runs on the node itself: the vendors' tools, sysfs and /proc, and the setting of masks. */
@NullMarked
package dev.ballast.binding.node;

import org.jspecify.annotations.NullMarked;
