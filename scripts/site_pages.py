"""MkDocs hooks. The site has the repository's own paths, so that every link works in both, and is checked."""

import re
from importlib import import_module
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbconvert import MarkdownExporter

ROOT = Path(__file__).parents[1]
PAGES = ("README.md", "CHANGELOG.md", "data/README.md", "docs/*", "notebooks/[0-9][0-9]_*.ipynb")
LINKED = ("LICENSE", "CITATION.cff", "results/*/table*.csv", "results/*/claims.csv", "results/*/fig*.png")
ASSETS = "scripts/site/*"


class Notebook(File):
    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for file in [file for file in files if file.src_dir == config.docs_dir]:
        files.remove(file)
    for path in (path.relative_to(ROOT) for pattern in (*PAGES, *LINKED, ASSETS) for path in ROOT.glob(pattern)):
        if "-Copy" not in path.name:  # JupyterLab's name for someone's own copy
            kind = Notebook if path.suffix == ".ipynb" else File
            files.append(kind(path.as_posix(), str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if isinstance(page.file, Notebook):
        return notebook_as_markdown(page.file, config, files)
    return re.sub(r"<!-- every public name of (\S+) -->", lambda found: reference_of(found[1]), markdown)


def on_post_build(config: MkDocsConfig) -> None:
    """A page that is opened from a folder may load a script, but no other file."""
    index = Path(config.site_dir, "search/search_index.json")
    script = f"window.searchIndex = {index.read_text(encoding='utf-8')};"
    index.with_name("index.js").write_text(script, encoding="utf-8")
    index.unlink()


def notebook_as_markdown(notebook: File, config: MkDocsConfig, files: Files) -> str:
    resources = {"output_files_dir": notebook.name}
    markdown, resources = MarkdownExporter().from_filename(notebook.abs_src_path, resources)
    for name, picture in resources["outputs"].items():
        generated = File.generated(config, f"notebooks/{Path(name).as_posix()}", content=picture)
        generated.copy_file()  # MkDocs has listed its static files by now
        files.append(generated)
    return markdown


def reference_of(package: str) -> str:
    """An entry for each function and class that a package exports, from its docstring. Functions come first."""
    names = sorted(import_module(package).__all__, key=lambda name: (name[0].isupper(), name))
    exported = (getattr(import_module(package), name) for name in names)
    return "\n\n".join(f"::: {one.__module__}.{one.__name__}" for one in exported if hasattr(one, "__qualname__"))
