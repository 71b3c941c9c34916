package dev.pgweir.api.settings;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** How a setting appears in the ini file, where that is not simply its name in snake case. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.RECORD_COMPONENT)
public @interface Ini {
  /** The name of a setting that has no key of its own in the ini file. */
  String NONE = "-";

  /** The key. On a record of settings, it is a prefix for the keys that they do not give. */
  String value() default "";

  /** Whether the ini file names a file, whose content the setting holds. */
  boolean file() default false;

  /** Whether the value must never be shown. */
  boolean secret() default false;
}
