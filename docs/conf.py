"""Sphinx's settings. A comment such as `<!-- api: jumping_pegs -->` becomes generated Markdown."""

import io
import re
from contextlib import redirect_stdout
from importlib import import_module, metadata

from pegs_experiments import cli
from pegs_experiments.cli.train_help import LEARNER

project = "jumping-pegs"
release = metadata.version(project)
author = "The jumping-pegs project"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
myst_heading_anchors = 3
default_role = "code"
highlight_language = "none"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "exclude-members": "model_config, model_post_init"}
add_module_names = False
napoleon_use_ivar = True
toc_object_entries = False

html_theme = "furo"
html_show_copyright = False
html_copy_source = False

OTHER_DOCUMENTED_NAMES = {
    "jumping_pegs": ["env.vector.JumpingPegsVectorEnv"],
    "pegs_agents": ["sb3_env.PegsVecEnv"],
    "pegs_experiments": [
        "sb3.TrackerCallback",
        "evaluation.result_list.Results",
        "evaluation.results.Rates",
        "evaluation.results.Scrambled",
        "evaluation.results.Searched",
    ],
}


def pegs(*arguments):
    with redirect_stdout(io.StringIO()) as output:
        status = cli.run(arguments)
    if status:
        raise RuntimeError(f"pegs {' '.join(arguments)} failed")
    return output.getvalue()


def api(package):
    names = [*import_module(package).__all__, *OTHER_DOCUMENTED_NAMES[package]]
    sections = {}
    for name in names:
        heading = name.rpartition(".")[2]
        kind = "class" if heading[0].isupper() else "function"
        directive = f".. auto{kind}:: {package}.{name}"
        sections[heading] = f"## {heading}\n\n```{{eval-rst}}\n{directive}\n```\n"
    functions_first = sorted(sections, key=lambda name: (name[0].isupper(), name))
    return "\n".join(sections[heading] for heading in functions_first)


def commands():
    sections = [f"## pegs {name}\n\n```text\n{pegs(name, '--help')}```\n" for name in cli.COMMANDS]
    return "\n".join(sections)


def settings(*arguments):
    help_text = pegs("train", *arguments, "--help")
    options = re.search(rf"{LEARNER}:\n(.*?)\n\n", help_text, re.DOTALL)[1]
    summary = f"<summary>Settings of <code>{' '.join(arguments)}</code></summary>"
    return f"<details>{summary}\n\n```text\n{options}\n```\n\n</details>"


def docstring(module):
    """All of it but the summary line."""
    return import_module(module).__doc__.partition("\n\n")[2]


GENERATORS = {each.__name__: each for each in (api, commands, settings, docstring)}


def generate(app, page, source):
    def text_for(comment):
        return GENERATORS[comment["name"]](*comment["arguments"].split())

    names = "|".join(GENERATORS)
    pattern = rf"^<!-- (?P<name>{names}):(?P<arguments>.*) -->$"
    source[0] = re.sub(pattern, text_for, source[0], flags=re.MULTILINE)


def setup(app):
    app.connect("source-read", generate)
