"""The public signatures and the command line agree with the options' declarations."""

import inspect
import re

import pytest

import rampsvm
from rampsvm.core.options import PROBLEM_KEYWORDS, PROBLEM_OPTIONS
from rampsvm.core.settings import SETTINGS

DECLARED = {name: option.default for name, option in (PROBLEM_OPTIONS | SETTINGS).items()}
OWN_DEFAULTS = {
    "solve": {"solver_options"},
    "solve_model": {"solver_options"},
    "build_model": {"tighten"},
    "RampSVC": {"time_limit"},
    "RampSVCCV": {"time_limit"},
    "RampSVR": {"time_limit", "C", "cap", "epsilon"},
    "ConvexSVC": {"time_limit", "loss"},
    "ConvexSVR": {"time_limit", "loss"},
    "Problem": set(),
}


def defaults_of(name):
    parameters = inspect.signature(getattr(rampsvm, name)).parameters
    return {keyword: parameter.default for keyword, parameter in parameters.items()}


def test_solve_takes_every_setting_and_problem_every_option():
    assert set(SETTINGS) <= set(defaults_of("solve"))
    assert set(PROBLEM_OPTIONS) <= set(defaults_of("Problem"))
    for name in PROBLEM_KEYWORDS:  # a variant that a contributor adds is among **other_variants
        assert rampsvm.Problem([[0], [1]], [0, 1], **{name: DECLARED.get(name)}).n == 2


@pytest.mark.parametrize("name", OWN_DEFAULTS)
def test_a_signature_has_the_declared_defaults(name):
    shown = defaults_of(name)
    differing = {key for key in shown.keys() & DECLARED.keys() if shown[key] != DECLARED[key]}
    assert differing == OWN_DEFAULTS[name]


def test_every_option_has_a_flag(run):
    page = run("solve", "--help").stdout
    spelt = {"C": "-C", "solver_options": "--option"}
    for name in (*SETTINGS, *PROBLEM_KEYWORDS):
        assert spelt.get(name, "--" + name.replace("_", "-")) in page


@pytest.mark.parametrize("name", ["RampSVC", "RampSVCCV", "RampSVR", "ConvexSVC", "ConvexSVR"])
def test_an_estimators_help_explains_each_of_its_parameters(name):
    text = getattr(rampsvm, name).__doc__
    assert [
        each for each in defaults_of(name) if not re.search(f"\n{each} : .*\n    \\S", text)
    ] == []
