/** The migrations that SQL cannot express. Flyway finds them here, beside those in the resources. */
@NullMarked
package db.migration;

import org.jspecify.annotations.NullMarked;
