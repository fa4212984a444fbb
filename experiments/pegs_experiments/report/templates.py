"""The templates of the pages."""

import jinja2

from pegs_experiments.formatting import cell, percent


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(cell=cell, percent=percent, whole=_whole)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(name)


def _whole(number: float | None) -> str:
    return cell(None if number is None else round(number))
