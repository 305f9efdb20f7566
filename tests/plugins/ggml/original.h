#pragma once

#include <dlfcn.h>

/// The function of that name in a library that a plugin has loaded, which ours stands before.
template <class Function>
Function* original(const char* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_NOW | RTLD_NOLOAD), name));
}
