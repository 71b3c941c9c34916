package dev.pgweir.runtime.state;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.WeakHashMap;

/** Makes equal values the same object, so that the hot path compares them by identity. */
public final class Interner<T> {
  private final Map<T, WeakReference<T>> values = new WeakHashMap<>();

  public T intern(T value) {
    WeakReference<T> reference = values.get(value);
    T known = reference == null ? null : reference.get();
    if (known != null) {
      return known;
    }
    values.put(value, new WeakReference<>(value));
    return value;
  }
}
