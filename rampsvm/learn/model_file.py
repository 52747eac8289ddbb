"""The model file: one versioned JSON object, which ``docs/formats.md`` describes."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from rampsvm.core.errors import InputError, check_format
from rampsvm.core.kernels import Kernel
from rampsvm.core.limits import densify
from rampsvm.core.records import plain
from rampsvm.core.version import VERSION
from rampsvm.data import source
from rampsvm.data.output import write_text
from rampsvm.data.reader import naming_file
from rampsvm.learn.decision import Calibration, DecisionFunction
from rampsvm.learn.encoding import Encoding
from rampsvm.learn.features import DATE_ORDERS, Feature, Kind
from rampsvm.learn.packing import pack, unpack
from rampsvm.learn.predictor import Predictor, Schema
from rampsvm.learn.scaling import Warp
from rampsvm.numerics.arrays import Floats

MODEL_FORMAT = 5
_KIND = "rampsvm model"


def in_file_units(predictor: Predictor) -> tuple[Floats, Floats] | None:
    """Each pair's w and b for the features as they stand in the file, if it has such."""
    function, affine = predictor.function, predictor.encoding.affine()
    if affine is None or not function.kernel.linear:
        return None
    centres, scales = affine
    w = function.coef / scales
    return w, function.intercepts - w @ centres


def save(predictor: Predictor, path: str) -> None:
    function, encoding = predictor.function, predictor.encoding
    sparse_columns = {"size": encoding.size, "indices": encoding.used}
    content = {
        "kind": _KIND,
        "format": MODEL_FORMAT,
        "written_by": f"rampsvm {VERSION}",
        "about": predictor.about,
        "schema": asdict(predictor.schema),
        "features": [asdict(feature) for feature in encoding.features],
        "sparse_scales": encoding.scales,
        "sparse_columns": None if encoding.used is None else sparse_columns,
        "classes": function.classes,
        "kernel": asdict(function.kernel),
        "kernel_warps": [warp._asdict() for warp in function.warps or []],
        "kernel_scales": function.scales,
        "intercepts": function.intercepts,
        "by_class": function.by_class,
        "calibration": function.calibration and function.calibration._asdict(),
        "coef": pack(function.coef),
        "vectors": None if function.vectors is None else pack(function.vectors, may_round=True),
        "slopes": function.slopes,
        "libsvm_ties": function.libsvm_ties,
        "sketch": predictor.sketch,
    }
    if (raw := in_file_units(predictor)) is not None and len(raw[1]) == 1:
        w = raw[0][0] if encoding.used is None else sparse_columns | {"values": raw[0][0]}
        content |= {"w": w, "b": raw[1][0]}
    lines = (f"{json.dumps(key)}: {json.dumps(plain(value))}" for key, value in content.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load(path: str) -> Predictor:
    with naming_file(path):
        data = source.load(path)
        try:
            content = json.loads(data)
        except (ValueError, RecursionError):
            raise InputError(
                "is not a model file, or has been cut off: it is not whole JSON"
            ) from None
        if not isinstance(content, dict) or content.get("kind") != _KIND:
            raise InputError("is not a model file from `rampsvm fit`")
        check_format("model", content.get("format"), MODEL_FORMAT)
        try:
            return _unpack(content)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"is a damaged model file ({error!r})") from None


def _numbers(values: Any, *shape: int) -> Floats:
    array = np.array(values, dtype=float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _unpack(content: dict[str, Any]) -> Predictor:
    schema, kernel = Schema(**content["schema"]), Kernel(**content["kernel"])
    features, scales = [Feature(**each) for each in content["features"]], content["sparse_scales"]
    encoding = Encoding(features, None if scales is None else _numbers(scales, -1))
    if (columns := content.get("sparse_columns")) is not None:
        used, size = np.array(columns["indices"], int).reshape(encoding.width), int(columns["size"])
        if not (np.diff(used, prepend=-1, append=size) > 0).all():
            raise ValueError("the sparse columns are out of order")
        encoding = replace(encoding, used=used, size=size)
    if any(f.dates not in (None, *DATE_ORDERS) for f in features):
        raise ValueError("a date's order is unknown")
    _numbers([(f.centre, 1 / (f.scale or np.nan), f.fill) for f in features], len(features), 3)
    for words in (f.words for f in features if f.words is not None):
        _numbers([*dict(words).values()], max(len(words), 1))
    texts = [*schema.names, *(text for f in features for text in (f.name, *(f.levels or ())))]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a name is no text")
    if any(f.kind not in (None, *Kind) or not isinstance(f.since, int | None) for f in features):
        raise ValueError("a column's kind is unknown")
    positions = {*schema.features, schema.label, *schema.ids}
    fits_schema = schema.index_base is not None or len(schema.features) == len(features)
    if not (fits_schema and positions <= set(range(len(schema.names)))):
        raise ValueError("the columns do not match the features")
    classes = None if content["classes"] is None else np.array(content["classes"])
    by_class, pairs = bool(content.get("by_class")), 1
    if classes is not None:
        pairs = len(classes) if by_class else len(classes) * (len(classes) - 1) // 2
    vectors = None if kernel.linear else unpack(content["vectors"], encoding.width)
    coef = densify(unpack(content["coef"], encoding.width if vectors is None else vectors.shape[0]))
    intercepts, ties = _numbers(content["intercepts"], pairs), bool(content.get("libsvm_ties"))
    if len(coef) != pairs:
        raise ValueError("the coefficients do not match the classes")
    function = DecisionFunction(
        classes, kernel, coef, intercepts, vectors=vectors, libsvm_ties=ties, by_class=by_class
    )
    if (kernel_scales := content.get("kernel_scales")) is not None:
        function = replace(function, scales=_numbers(kernel_scales, encoding.width))
    if (given := content.get("calibration")) is not None:
        slope = _numbers(given["slope"])
        offsets = _numbers(given["offsets"], len(content["classes"]))
        function = replace(function, calibration=Calibration(float(slope), offsets))
    if (slopes := content.get("slopes")) is not None:
        function = replace(function, slopes=_numbers(slopes, pairs))
    warps = [_unpack_warp(each, encoding.width) for each in content.get("kernel_warps", [])]
    sketch = np.array(content["sketch"], np.int64) if content.get("sketch") else None
    return Predictor(schema, encoding, replace(function, warps=warps), content["about"], sketch)


def _unpack_warp(packed: dict[str, Any], width: int) -> Warp:
    knots = _numbers(packed["knots"], -1)
    if packed["column"] not in range(width) or len(knots) < 2 or np.diff(knots).min() <= 0:
        raise ValueError("a warp is out of order")
    return Warp(int(packed["column"]), knots, _numbers(packed["values"], len(knots)))
