import re
import shutil

import pytest
from commands import output_of


@pytest.fixture(scope="session")
def code_in(source_dir):
    """code_in(topic, language) joins the blocks of code in a page and in its further pages."""

    def extract(topic, language):
        docs = source_dir / "docs"
        pages = [docs / f"{topic}.md", *sorted((docs / topic).glob("*.md"))]
        text = "".join(page.read_text() for page in pages)
        blocks = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
        assert blocks
        return "\n".join(blocks)

    return extract


@pytest.fixture(scope="session")
def declared_in(source_dir):
    """declared_in(header) is the set of functions that it gives VMPROF_API."""

    def find(header):
        text = (source_dir / "include/vmprof" / header).read_text()
        names = set(re.findall(r"^VMPROF_API\b[^(]*\b(vmprof_\w+)\(", text, re.MULTILINE))
        assert names
        return names

    return find


@pytest.fixture(scope="session")
def repository(source_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    output_of("git", "clone", source_dir, folder)
    return folder


@pytest.fixture(scope="session")
def release(repository, tmp_path_factory):
    """The unpacked tarball."""
    folder = tmp_path_factory.mktemp("release")
    output_of("meson", "setup", folder / "build", repository)
    output_of("meson", "dist", "-C", folder / "build", "--no-tests", "--formats=gztar")
    [tarball] = folder.glob("build/meson-dist/*.tar.gz")
    shutil.unpack_archive(tarball, folder)
    return folder / tarball.name.removesuffix(".tar.gz")


@pytest.fixture(scope="session")
def built(release, tmp_path_factory):
    """A folder with the tarball's Debian packages, and with the tarball installed under `prefix`.

    The two share their compiling, which is most of the time. The folder that they were built in is
    gone, so that nothing can rely on it.
    """
    folder = tmp_path_factory.mktemp("built")
    source = shutil.copytree(release, folder / release.name, symlinks=True)
    # These save time, and change nothing in the packaging. With no optimizing at all, the archive
    # would have so many sections that lintian would take minutes to read it.
    options = {"DEB_BUILD_OPTIONS": "noautodbgsym", "DEB_CXXFLAGS_APPEND": "-O1 -g0"}
    output_of("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=source, env=options)
    [objects] = source.glob("obj-*")
    output_of("meson", "configure", objects, f"--prefix={folder}/prefix")
    output_of("meson", "install", "-C", objects)
    shutil.rmtree(source)
    return folder
