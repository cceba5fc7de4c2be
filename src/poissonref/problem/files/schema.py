"""The keys and types that a problem file may hold."""

import typing
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator

from ...base.errors import InputError
from ...base.names import class_key, excerpt, suggest
from ..graph_settings import SETTINGS, Setting
from ..method import METHODS

FORMAT_VERSION = 1

# `density` is a formula or a table. As a union, each fault would be reported for both, so the table gets its own key.
_DENSITY_TABLE = "[density]"

_SHAPE_KEYS = {
    "box": ("lower", "upper"),
    "ball": ("center", "radius"),
    "sphere": ("center", "radius"),
    "polygon": ("vertices",),
    "implicit": ("inside", "lower", "upper"),
}
_OPTIONAL_SHAPE_KEYS = {"box": ("periodic",), "polygon": ("holes",)}


def _leaves(types: tuple[type, ...], wanted: str, depth: int) -> AfterValidator:
    """A check for values of these types, in lists nested at most `depth` deep. TOML's true is no number."""

    def check(value: Any, depth: int) -> Any:
        if isinstance(value, list) and depth:
            return [check(item, depth - 1) for item in value]
        if type(value) not in types:
            raise ValueError(f"must be {wanted}, but holds {excerpt(value)}. Correct that value.")
        return value

    return AfterValidator(lambda value: check(value, depth))


Number = Annotated[Any, _leaves((int, float), "a number", 0)]
Numbers = Annotated[Any, _leaves((int, float), "a list of numbers", 3)]
NumberOrFormula = Annotated[Any, _leaves((int, float, str), "a number, or a formula in quotes", 0)]
Formulas = Annotated[Any, _leaves((str,), "a formula in quotes, or one for each class", 1)]
LabelValue = Annotated[Any, _leaves((int, float, str), "a number or a formula in quotes, or one for each class", 1)]
ClassName = Annotated[Any, _leaves((int, float, str, bool), "a name or a number", 0)]
Coordinates = Annotated[Any, _leaves((int, float, str), "a list of formulas in quotes", 1)]
Flags = Annotated[Any, _leaves((bool,), "true or false, or a list with one of them for each axis", 1)]
Classes = Annotated[Any, _leaves((int, float, str, bool), "a list of names or numbers", 1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    def _takes(self, what: str, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> None:
        """Together with `what`, the table needs the `required` keys, and may have no others but the `optional`."""
        if extra := sorted(self.model_fields_set - {*required, *optional}):
            raise ValueError(f"cannot have the key {extra[0]!r} with {what}. {suggest(extra[0], required + optional)}")
        if missing := [key for key in required if key not in self.model_fields_set]:
            raise ValueError(f"needs the key {missing[0]!r} with {what}. Add it.")


class DomainTable(_Table):
    shape: str | None = None
    mesh: str | None = None
    lower: Numbers = None
    upper: Numbers = None
    periodic: Flags = None
    center: Numbers = None
    radius: Number = None
    vertices: Numbers = None
    holes: Numbers = None
    inside: str | None = None
    map: Coordinates = None

    @model_validator(mode="after")
    def _fits_its_shape(self) -> Self:
        if self.mesh is not None:
            self._takes("a mesh", ("mesh",), ("map",))
        elif self.shape is None:
            raise ValueError(f"needs the key 'shape' ({', '.join(_SHAPE_KEYS)}) or the key 'mesh'. Add one.")
        elif self.shape in _SHAPE_KEYS:
            required = ("shape", *_SHAPE_KEYS[self.shape])
            self._takes(f"the shape {self.shape!r}", required, (*_OPTIONAL_SHAPE_KEYS.get(self.shape, ()), "map"))
        else:
            raise ValueError(f"has the unknown shape {excerpt(self.shape)}. {suggest(self.shape, _SHAPE_KEYS)}")
        return self


def _tidied(names: Any) -> Any:
    """Names of classes that look the same, spelt the same."""
    return list(map(class_key, names)) if isinstance(names, list) else names


class RegionTable(_Table):
    inside: str
    value: LabelValue = None
    class_name: ClassName = Field(None, validation_alias="class")

    @model_validator(mode="after")
    def _has_one_label(self) -> Self:
        if (self.value is None) == (self.class_name is None):
            raise ValueError("needs a 'value' or a 'class', and not both.")
        return self


class LabelsTable(_Table):
    points: Numbers = None
    values: Numbers = None
    classes: Annotated[Classes, AfterValidator(_tidied)] = None
    file: str | None = None
    regions: list[RegionTable] = []
    boundary: LabelValue = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        sets = ("regions", "boundary")
        if self.file is not None:
            self._takes("a file", ("file",), sets)
        elif self.classes is not None:
            self._takes("classes", ("points", "classes"), sets)
        elif self.values is not None:
            self._takes("values", ("points", "values"), sets)
        elif self.points is not None or not (self.regions or self.boundary is not None):
            raise ValueError(
                "needs 'points' with 'values' or 'classes', or else a 'file', 'regions' or 'boundary'. Add them."
            )
        return self


class PolylineTable(_Table):
    vertices: Numbers
    mass: Number


class SourcesTable(_Table):
    points: Numbers = None
    weights: Numbers = None
    density: NumberOrFormula = None
    polylines: list[PolylineTable] = []
    rho: Number = 0.0

    @model_validator(mode="after")
    def _pairs_its_atoms(self) -> Self:
        if not self.model_fields_set or (self.points is None) != (self.weights is None):
            raise ValueError("needs 'points' together with 'weights', or 'density' or 'polylines'. Add them.")
        return self


class DensityTable(_Table):
    """Values in a file of their own, or in the domain's mesh file."""

    file: str | None = None
    lower: Numbers = None
    upper: Numbers = None
    black: Number = None
    white: Number = None
    pixels: bool | None = None
    interpolation: str | None = None
    intervals: int | None = None
    rounding: Number = None
    field: str | None = None
    regions: dict[str, Number] | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        on_mesh = ("field", "regions")
        if self.file is not None:
            self._takes("a file", ("file",), tuple(key for key in type(self).model_fields if key not in on_mesh))
        elif self.field is not None or self.regions is not None:
            self._takes("values on the mesh", (), on_mesh)
        else:
            raise ValueError("needs a 'file' of values on a grid, or the 'field' or 'regions' of the mesh. Add one.")
        return self


class MethodTable(_Table):
    """The parameters are checked by `Method`."""

    model_config = ConfigDict(extra="allow")
    name: str = "poisson"


def _setting_type(setting: Setting) -> Any:
    if setting.by_rule:
        return NumberOrFormula
    return Number if setting.symbol else setting.type | None


GraphTable: Any = create_model(
    "GraphTable",
    __base__=_Table,
    n=(Number, None),
    seed=(int | None, None),
    include_labels=(bool | None, None),
    **{name: (_setting_type(setting), None) for name, setting in SETTINGS.items()},  # type: ignore[call-overload]
)

_STUDY_KEYS = ("p", "radius", "heat_steps", "trials", "seed", "include_labels", "largest_component", "tol", "title")

# Only the names. `run_study` checks the values.
StudyTable: Any = create_model(
    "StudyTable",
    __base__=_Table,
    n=(Any, ...),
    **dict.fromkeys((*SETTINGS, *_STUDY_KEYS), (Any, None)),  # type: ignore[call-overload]
)


class Document(_Table):
    version: int = FORMAT_VERSION
    density: NumberOrFormula = None
    density_table: DensityTable | None = Field(None, validation_alias=_DENSITY_TABLE)
    exact: Formulas = None
    domain: DomainTable
    method: MethodTable = MethodTable()
    labels: LabelsTable | None = None
    sources: SourcesTable | None = None
    graph: GraphTable = GraphTable()
    study: StudyTable | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        statement = METHODS.get(self.method.name)  # `Method` refuses an unknown one.
        if statement and statement.labels == "none":
            if self.labels or self.sources:
                raise ValueError(f"has labels, and the method {self.method.name!r} takes none. Remove them.")
        elif statement and (self.labels is None) == (self.sources is None):
            raise ValueError("needs a [labels] table or a [sources] table, and not both.")
        return self


def validate(document: dict[str, Any]) -> Document:
    """The tables of a parsed file. Of several faults an unknown key is reported, since it often causes the rest."""
    if document.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"Format version {excerpt(document['version'])} is not {FORMAT_VERSION}. Upgrade poissonref.")
    document = {
        _DENSITY_TABLE if key == "density" and isinstance(value, dict) else key: value
        for key, value in document.items()
    }
    try:
        return Document.model_validate(document)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    raise InputError(_explained(fault))


def _explained(fault: Any) -> str:
    """One of pydantic's faults, in the words of a problem file."""
    keys = ["density" if key == _DENSITY_TABLE else key for key in fault["loc"] if isinstance(key, str)]
    if fault["type"] == "extra_forbidden":
        return _unknown_key(keys)
    name = ".".join(keys) or "The file"
    if fault["type"] == "missing":
        return f"The key {name!r} is missing. Add it."
    if fault["type"] == "value_error":
        return f"{name} {fault['ctx']['error']}"
    wanted = "should be a table" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{name} {wanted}, not {excerpt(fault['input'])}. Correct that value."


def _unknown_key(keys: list[str]) -> str:
    *path, key = keys
    table: Any = Document
    for name in path:
        annotation = DensityTable if name == "density" else table.model_fields[name].annotation
        table = (typing.get_args(annotation) or [annotation])[0]  # The table in `Table | None` or `list[Table]`.
    where = f"in [{'.'.join(path)}]" if path else "at the top of the file"
    if path and key in Document.model_fields:
        return f"Unknown key {key!r} {where}. Move it to the top of the file, above every table."
    spellings = [field.validation_alias or name for name, field in table.model_fields.items()]
    known = [name for name in spellings if name != _DENSITY_TABLE]
    return f"Unknown key {excerpt(key)} {where}. {suggest(key, known)}"
