package dev.pgweir.runtime.auth;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;

/** A C function, for calls that are too rare to need an exact invocation. */
record Native(MethodHandle handle) {
  static Native of(
      SymbolLookup library, String name, MemoryLayout result, MemoryLayout... parameters) {
    return new Native(
        Linker.nativeLinker()
            .downcallHandle(library.findOrThrow(name), FunctionDescriptor.of(result, parameters)));
  }

  static Native libc(String name, MemoryLayout result, MemoryLayout... parameters) {
    return of(Linker.nativeLinker().defaultLookup(), name, result, parameters);
  }

  Object call(Object... arguments) {
    try {
      return handle.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }
}
