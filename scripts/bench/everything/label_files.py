"""Each format of table, as the labels of a problem file. Points and solutions have the same reader."""

import inputs
import numpy as np
import pandas as pd
from row import Row
from scipy.io import loadmat, savemat

import poissonref as pr


def loading(path, write, read):
    def make(n):
        write(inputs.label_table(n))
        problem_file = inputs.problem_file(path)
        return lambda: pr.Problem.load(problem_file), lambda: read(path)

    return make


def text(path, written=None, **options):
    def write(table):
        table.to_csv(path, index=False, **(written or {}), **options)

    return loading(path, write, lambda path: pd.read_csv(path, float_precision="round_trip", **options))


def named_classes():
    """As Excel saves them in much of Europe."""
    options = {"sep": ";", "decimal": ",", "encoding": "cp1252"}

    def write(table):
        table["class"] = np.where(table.pop("value"), "forêt", "prés salés")
        table.to_csv("labels.csv", index=False, **options)

    return loading("labels.csv", write, lambda path: pd.read_csv(path, float_precision="round_trip", **options))


def rows():
    pandas = "pandas' reader"
    packed = text("labels.csv.gz", {"compression": {"method": "gzip", "compresslevel": 1}})
    yield Row("`Problem.load`, .csv", 30_000, "labels", pandas, text("labels.csv"))
    yield Row("`Problem.load`, .csv.gz", 10_000, "labels", pandas, packed)
    yield Row("`Problem.load`, UTF-16 with tabs", 10_000, "labels", pandas, text("a.txt", sep="\t", encoding="utf-16"))
    yield Row("`Problem.load`, decimal commas in quotes", 10_000, "labels", pandas, text("labels.csv", decimal=","))
    yield Row("`Problem.load`, classes in Windows-1252", 10_000, "labels", pandas, named_classes())

    workbook = loading("a.xlsx", lambda table: table.to_excel("a.xlsx", index=False), pd.read_excel)
    parquet = loading("a.parquet", lambda table: table.to_parquet("a.parquet"), pd.read_parquet)
    matlab = loading("a.mat", lambda table: savemat("a.mat", table.to_dict("list"), do_compression=True), loadmat)
    yield Row("`Problem.load`, .xlsx", 1000, "labels", pandas, workbook)
    yield Row("`Problem.load`, Parquet", 30_000, "labels", pandas, parquet)
    yield Row("`Problem.load`, .mat", 30_000, "labels", "SciPy's reader", matlab)
