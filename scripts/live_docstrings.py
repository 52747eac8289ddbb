"""For the docs site: takes each estimator's docstring as `help` shows it, with all parameters."""

import griffe

import rampsvm


class LiveDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: object) -> None:
        if cls.name in rampsvm.__all__ and cls.docstring and cls.decorators:
            cls.docstring.value = getattr(rampsvm, cls.name).__doc__
