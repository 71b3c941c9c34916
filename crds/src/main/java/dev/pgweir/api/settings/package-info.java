/**
 * Every setting, declared once as a record component with its description, default and range. The
 * CRD, the control JSON, the ini reader, SHOW CONFIG and the reference page all read these.
 */
@NullMarked
package dev.pgweir.api.settings;

import org.jspecify.annotations.NullMarked;
