"""Prints docs/api.md, from the signatures and docstrings of the public names."""

import inspect
import re

import rampsvm

HEAD = """# API reference

Every name in `rampsvm.__all__`. `scripts/api-reference.py` makes this page from the docstrings.
"""


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def markdown(docstring):
    """From NumPy's style: sections get bold titles, and their entries become lists."""
    text, *sections = re.split(r"\n(\w+)\n-{4,}\n", docstring.replace("``", "`"))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body.strip()}\n```"
        else:
            entries, blank, rest = body.strip().partition("\n\n")
            entries = re.sub(r"(?m)^(?=\S)(.*?)(?: : (.*))?$", _entry, entries)
            body = re.sub(r"(?m)^    ", "  ", entries) + blank + rest
        text += f"\n**{title}**\n\n{body}\n"
    return text.strip()


def _entry(found):
    return f"- `{found[1]}`" + (f" ({found[2]})" if found[2] else "")


def section(name):
    value = getattr(rampsvm, name)
    is_built_by_users = inspect.isfunction(value) or hasattr(value, "fit") or name == "Problem"
    parts = [f"## {name}"]
    parts += [f"```python\n{name}{signature(value)}\n```"] if is_built_by_users else []
    parts.append(markdown(inspect.getdoc(value)))
    if name == "Status":
        parts.append(", ".join(f"`{status}`" for status in value))
    for method in ("fit", "predict", "decision_function", "predict_proba", "to_record"):
        if function := getattr(value, method, None):
            parts.append(f"`{method}{signature(function)}`: {markdown(function.__doc__ or '')}")
    return "\n\n".join(part.removesuffix(": ") for part in parts)


def page():
    names = [name for name in rampsvm.__all__ if name != "__version__"]
    return "\n".join([HEAD, *(f"{section(name)}\n" for name in names)])


if __name__ == "__main__":
    print(page(), end="")
