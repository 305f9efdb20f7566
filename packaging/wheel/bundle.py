"""Puts into a wheel every library that it needs beyond glibc and libstdc++, with their notices.

auditwheel does the like, but takes for granted that every system has GLib, expat and zlib, and it
cannot see a library that is loaded on demand.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|mvec|pthread|rt|stdc\+\+))\.so\..*")

# The licence under which each Debian source package is taken. Any other stops the build, so that
# no GPL code comes in unseen.
LICENCES = {
    "Apache-2.0": ["highway", "lerc", "onetbb", "openssl"],
    "LGPL-2.1-or-later": ["glib2.0", "libexif", "util-linux", "vips"],
    "LGPL-3.0-or-later": ["ffmpeg", "libde265", "libheif"],
    "a BSD, MIT or similar licence": [
        *("brotli", "bzip2", "curl", "dav1d", "expat", "fmtlib", "lcms2", "libdeflate", "libffi"),
        *("libjpeg-turbo", "libpng1.6", "libselinux", "libvpx", "libwebp", "libzstd", "orc"),
        *("pcre2", "prometheus-cpp", "snappy", "tiff", "utf8proc", "xz-utils", "zlib"),
    ],
}
# What build-libraries makes, by the start of each library's name.
OWN_BUILDS = {
    "libav": "ffmpeg",
    "libsw": "ffmpeg",
    "libcurl": "curl",
    "libexpat": "expat",
    "libheif": "libheif",
    "libtiff": "tiff",
    "libvips": "vips",
}
COMPILED_IN = ["/usr/include/boost/version.hpp", "/usr/include/nlohmann/json.hpp"]


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


def private_name(soname: str) -> str:
    """The loader shares libraries by name, and OpenCV and PyAV bring an FFmpeg of their own."""
    return soname.replace(".so", "-stillframe.so", 1)


def find_libraries(binaries: list[Path], folder: Path) -> dict[str, Path]:
    """All that the binaries load, by soname. Those in the folder come before the system's."""
    listing = output_of("ldd", *binaries, LD_LIBRARY_PATH=str(folder))
    found = re.findall(r"^\t(\S+) => (\S+)", listing, re.MULTILINE)
    return {name: Path(file) for name, file in found if not SYSTEM_LIBRARY.fullmatch(name)}


def relink(binary: Path, sonames: list[str], folder: Path) -> None:
    for soname in sonames:
        output_of("patchelf", "--replace-needed", soname, private_name(soname), binary)
    # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH.
    origin = f"$ORIGIN/{os.path.relpath(folder, binary.parent)}"
    output_of("patchelf", "--force-rpath", "--set-rpath", origin, binary)


def debian_origin(file: Path) -> tuple[str, str, Path]:
    """The source package of a system file, its version, and its copyright file."""
    # dpkg may know the file under /lib or under /usr/lib.
    pattern = f"*{str(file.resolve()).removeprefix('/usr')}"
    package = output_of("dpkg", "--search", pattern).split(": ")[0]
    fields = output_of("dpkg-query", "-W", "-f", "${source:Package} ${source:Version}", package)
    source, version = fields.split()
    return source, version, Path("/usr/share/doc", package.split(":")[0], "copyright")


def own_origin(file: Path, builds: Path) -> tuple[str, str, Path]:
    source = next(source for start, source in OWN_BUILDS.items() if file.name.startswith(start))
    [debian] = (builds / source).glob("*/debian")
    version = output_of("dpkg-parsechangelog", "-S", "Version", "-l", debian / "changelog")
    return source, version, debian / "copyright"


def write_notices(libraries: list[Path], builds: Path, folder: Path) -> None:
    licences = {source: licence for licence, sources in LICENCES.items() for source in sources}
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    lines = set()
    for file in libraries:
        is_own = file.is_relative_to(builds)
        source, version, notice = own_origin(file, builds) if is_own else debian_origin(file)
        if source not in licences or is_own != (source in OWN_BUILDS.values()):
            sys.exit(f"{file} ({source}) is not known to be fit for the wheel; see bundle.py")
        shutil.copyfile(notice, folder / f"{source}.copyright")
        lines.add(f"{source} {version}, under {licences[source]}")
    for header in COMPILED_IN:
        source, _, notice = debian_origin(Path(header))
        shutil.copyfile(notice, folder / f"{source}.copyright")
    # libvips compiles it in, and Debian's notice for libvips leaves it out.
    [nsgif] = (builds / "vips").glob("*/libvips/foreign/libnsgif/COPYING")
    shutil.copyfile(nsgif, folder / "libnsgif.copyright")
    preface = Path(__file__).with_name("NOTICE").read_text()
    (folder / "NOTICE").write_text(preface + "\n".join(sorted(lines)) + "\n")


def declare_licences(metadata: Path) -> None:
    """So that a scanner, which reads only this, learns of the libraries' licences too."""
    own = "License-Expression: Apache-2.0\n"
    others = " AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND LicenseRef-BSD-MIT-and-similar\n"
    text = metadata.read_text()
    if own not in text:
        sys.exit(f"{metadata} does not name Stillframe's licence")
    metadata.write_text(text.replace(own, own.rstrip() + others, 1))


def bundle(root: Path, builds: Path) -> None:
    """Completes an unpacked wheel."""
    package, built = root / "stillframe", builds / "prefix" / "lib"
    binaries = [package / "bin" / "stillframe", *package.glob("_native/*.so")]
    on_demand = {file.name: file for file in built.glob("libavdevice.so.??")}
    libraries = find_libraries([*binaries, *on_demand.values()], built) | on_demand

    folder = package / "lib"
    folder.mkdir(exist_ok=True)
    for soname, file in libraries.items():
        copy = shutil.copyfile(file, folder / private_name(soname))
        output_of("strip", "--strip-unneeded", copy)
        output_of("patchelf", "--set-soname", copy.name, copy)
        binaries.append(copy)
    for binary in binaries:
        needed = output_of("patchelf", "--print-needed", binary).split()
        relink(binary, [soname for soname in needed if soname in libraries], folder)
    write_notices(list(libraries.values()), builds, package / "share/doc/stillframe/libraries")
    declare_licences(next(root.glob("*.dist-info/METADATA")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("builds", type=Path, help="the folder of build-libraries")
    parser.add_argument("destination", type=Path, help="a folder")
    arguments = parser.parse_args()
    module = (sys.executable, "-m")
    with tempfile.TemporaryDirectory() as scratch:
        output_of(*module, "wheel", "unpack", "--dest", scratch, arguments.wheel)
        [root] = Path(scratch).iterdir()
        bundle(root, arguments.builds.resolve())
        output_of(*module, "wheel", "pack", "--dest-dir", scratch, root)
        [wheel] = Path(scratch).glob("*.whl")
        # It finds the oldest manylinux whose symbols suffice, and gives the wheel that tag.
        output_of(*module, "auditwheel", "repair", "--wheel-dir", arguments.destination, wheel)


if __name__ == "__main__":
    main()
