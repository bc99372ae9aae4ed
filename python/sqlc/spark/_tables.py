"""Spark's columns as sqlc's, and back."""

import inspect
import re
from collections import Counter
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as f
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from .._errors import DataError, SqlError, UnsupportedError
from .._native import Result
from .._session import Session


def arrow_schema(columns: Any) -> pa.Schema:
    # Only later versions of PySpark ask for the zone.
    zone = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(columns, **zone)


def changes_meaning(spark: Any) -> bool:
    """Arrow would hold the values of a variant or of a collation, but not what they mean."""
    parts = [getattr(spark, name) for name in ("elementType", "keyType", "valueType") if hasattr(spark, name)]
    parts += [field.dataType for field in getattr(spark, "fields", ())]
    is_collated = getattr(spark, "collation", "UTF8_BINARY") != "UTF8_BINARY"
    return spark.typeName() == "variant" or is_collated or any(map(changes_meaning, parts))


def arrow_field(column: Any, session: Session) -> pa.Field | None:
    """None if the session can't take the column."""
    try:
        session.register_input("t", schema := arrow_schema(StructType([column])))
    except (TypeError, ValueError, DataError):
        return None
    return None if changes_meaning(column.dataType) else schema.field(0)


class Table:
    """A DataFrame. A column that sqlc can't take is an error only once it is read."""

    def __init__(self, name: str, frame: DataFrame) -> None:
        self.name, self.frame, self.refusals = name, frame, {}
        fields, counts, session = {}, Counter(frame.columns), Session()
        for column in frame.schema:
            field = arrow_field(column, session) if counts[column.name] == 1 else None
            fields[column.name] = pa.field(column.name, pa.binary()) if field is None else field
            if field is None:
                is_twice = counts[column.name] > 1
                self.refusals[column.name] = "is there twice" if is_twice else f"is {column.dataType.simpleString()}"
        self.schema = pa.schema(fields.values())

    def selected(self, names: list[str]) -> DataFrame:
        """By position, since Spark gives meaning to a dot in a name, and none to its case."""
        for name in self.refusals.keys() & names:
            raise UnsupportedError(f"sqlc can't read the column '{name}' of '{self.name}', which {self.refusals[name]}")
        places = {name: f"c{index}" for index, name in enumerate(self.frame.columns)}
        numbered = self.frame.toDF(*(f"c{index}" for index in range(len(self.frame.columns))))
        return numbered.select([places[name] for name in names] or [f.lit(True).alias("row")])

    def read_as(self, shape: Result) -> DataFrame:
        """The columns of a result without rows, whose types they must have."""
        for name in set(shape.columns) - set(self.schema.names):
            raise SqlError(f"the DataFrame '{self.name}' has no column '{name}', which the script declares")
        frame, session = self.selected(shape.columns), Session()
        if shape.columns:
            session.register_input(self.name, shape)
            sample = pa.record_batch([pa.nulls(0, self.schema.field(own).type) for own in shape.columns], shape.columns)
            session.prepare(f"SELECT 1 FROM `{self.name.replace('`', '``')}`").start().push(self.name, sample)
        return frame

    def collected(self) -> pa.Table:
        return self.selected(self.schema.names).toArrow().rename_columns(self.schema.names)


def spark_lacks(arrow: pa.DataType) -> bool:
    parts = (arrow.field(index).type for index in range(arrow.num_fields))
    return pa.types.is_time(arrow) or "interval" in str(arrow).partition("<")[0] or any(map(spark_lacks, parts))


def spark_schema(output: Result) -> Any:
    for name, sql, field in zip(output.columns, output.types, pa.schema(output), strict=True):
        if spark_lacks(field.type):
            raise SqlError(f"Spark has no type for the column '{name}', which is {sql}; cast it to a STRING")
    return from_arrow_schema(pa.schema(output), prefer_timestamp_ntz=True)


def zone_of(spark: Any) -> str:
    """Spark also takes abbreviations and bare offsets."""
    written = spark.conf.get("spark.sql.session.timeZone")
    zone: str = spark._jvm.org.apache.spark.sql.catalyst.util.DateTimeUtils.getZoneId(written).normalized().getId()
    return "UTC" if zone == "Z" else f"GMT{zone}" if re.match("[+-]", zone) else zone
