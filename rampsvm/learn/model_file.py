"""The model file: one versioned JSON object, which ``docs/formats.md`` describes."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from rampsvm.core.errors import InputError, check_format
from rampsvm.core.kernels import Kernel
from rampsvm.core.result import plain
from rampsvm.core.version import VERSION
from rampsvm.data import source
from rampsvm.data.output import write_text
from rampsvm.data.reader import blaming
from rampsvm.learn.decision import Calibration, DecisionFunction
from rampsvm.learn.encoding import DATE_ORDERS, Encoding, Feature
from rampsvm.learn.predictor import Predictor, Schema
from rampsvm.numerics.arrays import Floats, Matrix, is_sparse

MODEL_FORMAT = 3
"""The newest. A model is written in the oldest format that can hold it."""
_KIND = "rampsvm model"
_OPTIONAL = ("dates", "words")
_SINCE = dict.fromkeys(("dates", "libsvm_ties", "sparse_columns"), 2)
_SINCE |= dict.fromkeys(("words", "kernel_scales", "calibration", "laplacian"), 3)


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
    features = [
        {key: value for key, value in asdict(feature).items() if value or key not in _OPTIONAL}
        for feature in encoding.features
    ]
    newer: dict[str, Any] = {"libsvm_ties": True} if function.libsvm_ties else {}
    if encoding.used is not None:
        newer["sparse_columns"] = {"size": encoding.size, "indices": encoding.used}
    if function.scales is not None:
        newer["kernel_scales"] = function.scales
    if function.calibration:
        newer["calibration"] = function.calibration._asdict()
    used = {*newer, function.kernel.name, *(key for feature in features for key in feature)}
    content = {
        "kind": _KIND,
        "format": max(_SINCE.get(name, 1) for name in used),
        "written_by": f"rampsvm {VERSION}",
        "about": predictor.about,
        "schema": asdict(predictor.schema),
        "features": features,
        "sparse_scales": encoding.scales,
        "classes": function.classes,
        "kernel": asdict(function.kernel),
        "intercepts": function.intercepts,
        "coef": function.coef,
        "vectors": _pack(function.vectors),
        **newer,
    }
    if (raw := in_file_units(predictor)) is not None and len(raw[1]) == 1:
        w = raw[0][0] if encoding.used is None else newer["sparse_columns"] | {"values": raw[0][0]}
        content |= {"w": w, "b": raw[1][0]}
    lines = (f"{json.dumps(key)}: {json.dumps(plain(value))}" for key, value in content.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _pack(vectors: Matrix | None) -> Any:
    if vectors is None or not is_sparse(vectors):
        return vectors
    return {"data": vectors.data, "indices": vectors.indices, "indptr": vectors.indptr}


def load(path: str) -> Predictor:
    with blaming(path):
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
        except (KeyError, TypeError, ValueError, IndexError) as error:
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
    positions = {*schema.features, schema.label, *schema.ids}
    fits_schema = schema.index_base is not None or len(schema.features) == len(features)
    if not (fits_schema and positions <= set(range(len(schema.names)))):
        raise ValueError("the columns do not match the features")
    classes = None if content["classes"] is None else np.array(content["classes"])
    pairs = 1 if classes is None else len(classes) * (len(classes) - 1) // 2
    vectors = None if kernel.linear else _unpack_vectors(content["vectors"], encoding.width)
    coef = _numbers(content["coef"], pairs, encoding.width if vectors is None else vectors.shape[0])
    intercepts, ties = _numbers(content["intercepts"], pairs), bool(content.get("libsvm_ties"))
    function = DecisionFunction(
        classes, kernel, coef, intercepts, vectors=vectors, libsvm_ties=ties
    )
    if (kernel_scales := content.get("kernel_scales")) is not None:
        function = replace(function, scales=_numbers(kernel_scales, encoding.width))
    if (given := content.get("calibration")) is not None:
        slope, offsets = (
            _numbers(given["slope"]),
            _numbers(given["offsets"], len(content["classes"])),
        )
        function = replace(function, calibration=Calibration(float(slope), offsets))
    return Predictor(schema, encoding, function, content["about"])


def _unpack_vectors(packed: Any, width: int) -> Matrix:
    if not isinstance(packed, dict):
        return _numbers(packed, len(packed), width)
    from scipy.sparse import csr_array

    parts = _numbers(packed["data"], -1), np.array(packed["indices"], int), packed["indptr"]
    vectors = csr_array(parts, (len(packed["indptr"]) - 1, width))
    vectors.check_format()
    return vectors
