"""Objects as a model file holds them: JSON that names plain arrays, by a schema of records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Record:
    """One kind of object in a model file. Its name and keys are fixed for good; its class is not."""

    name: str
    home: str
    """The class that holds it in memory, as ``module:Class``."""
    keys: tuple[str, ...]
    """A file may lack those that have a default in the class, so keys can be added."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """The attribute for each key that the class spells otherwise."""

    def attribute(self, key: str) -> str:
        return self.attributes.get(key, key)


class Schema:
    def __init__(self, records: Iterable[Record]) -> None:
        self.by_name = {record.name: record for record in records}
        self._by_home = {record.home: record for record in self.by_name.values()}

    def pack(self, value: Any, arrays: dict[str, np.ndarray], path: str = "") -> Any:
        """A value as JSON. Its arrays move into ``arrays``, each named by its path."""

        def members(items: Mapping[str, Any]) -> dict[str, Any]:
            return {key: self.pack(item, arrays, f"{path}.{key}".lstrip(".")) for key, item in items.items()}

        if isinstance(value, np.ndarray):
            arrays[path] = value
            return {"array": path}
        if isinstance(value, dict):
            return {"dict": members(value)}
        if record := self._by_home.get(f"{type(value).__module__}:{type(value).__name__}"):
            fields = {key: getattr(value, record.attribute(key)) for key in record.keys}
            return {"record": record.name, "fields": members(fields)}
        return value.item() if isinstance(value, np.generic) else value

    def unpack(self, value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
        """The reverse. It makes no object that the schema does not list."""
        if not isinstance(value, dict):
            return tuple(value) if isinstance(value, list) else value
        if "array" in value:
            return arrays[value["array"]]
        if "dict" in value:
            return {key: self.unpack(item, arrays) for key, item in value["dict"].items()}
        record = self.by_name[value["record"]]
        if unknown := set(value["fields"]) - set(record.keys):
            raise ValueError(f"a {record.name} has no {min(unknown)}")
        fields = {record.attribute(key): self.unpack(item, arrays) for key, item in value["fields"].items()}
        return resolve_name(record.home)(**fields)
