"""The engine itself. If a library that it needs is missing, this says where to get it."""

import re

# Debian names a package after its library and that library's version, except for these.
_PACKAGES = {
    "libcrypto.so.3": "libssl3",
    "libgio-2.0.so.0": "libglib2.0-0",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgobject-2.0.so.0": "libglib2.0-0",
    "libjpeg.so.62": "libjpeg62-turbo",
    "libvips-cpp.so.42": "libvips42",
}


def package_of(library: str) -> str:
    name, _, version = library.replace("_", "-").partition(".so.")
    return _PACKAGES.get(library, f"{name}{'-' * name[-1].isdigit()}{version}".lower())


try:
    from stillframe._native import core
except ImportError as error:
    if missing := re.match(r"(lib\S+\.so\.[\d.]+): cannot open shared object file", str(error)):
        library = missing[1]
        message = f"Stillframe needs {library}. On Debian: apt install {package_of(library)}"
        raise ImportError(message) from None
    raise

__all__ = ["core"]
