"""scikit-learn estimators and pipelines, fitted here and converted by skl2onnx."""

from pathlib import Path
from typing import Any

import numpy as np
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_wine, make_classification, make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from . import samples
from .cache import Feeds


def _convert(estimator: Any, path: Path, feeds: Feeds, **options: object) -> list[Feeds]:
    """Writes the estimator, and returns all the rows of `feeds` and then only the first."""
    types = []
    for name, rows in feeds.items():
        kind = StringTensorType if rows.dtype == object else FloatTensorType
        types.append((name, kind([None, rows.shape[1]])))

    model = convert_sklearn(estimator, initial_types=types, options=options or None)
    path.write_bytes(model.SerializeToString())
    return [feeds, {name: rows[:1] for name, rows in feeds.items()}]


def forest(path: Path) -> list[Feeds]:
    rows, labels = make_classification(6000, 30, n_informative=15, n_classes=3, random_state=0)
    rows = rows.astype(np.float32)
    estimator = RandomForestClassifier(100, max_depth=10, random_state=0)
    estimator.fit(rows[1000:], labels[1000:])
    return _convert(estimator, path, {"rows": rows[:1000]}, zipmap=False)


def boosted_trees(path: Path) -> list[Feeds]:
    rows, targets = make_friedman1(3000, 20, noise=1, random_state=0)
    rows = rows.astype(np.float32)
    estimator = GradientBoostingRegressor(
        n_estimators=300, max_depth=6, max_features=5, random_state=0
    )
    estimator.fit(rows[1000:], targets[1000:])
    return _convert(estimator, path, {"rows": rows[:1000]})


def svm(path: Path) -> list[Feeds]:
    rows, labels = load_wine(return_X_y=True)
    rows = rows.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), SVC(probability=True, random_state=0))
    pipeline.fit(rows[::2], labels[::2])
    return _convert(pipeline, path, {"rows": rows[1::2]})


def table(path: Path) -> list[Feeds]:
    """A column of strings and three of numbers with gaps, classified into named classes."""
    random = np.random.default_rng(0)
    regions = random.choice(["north", "south", "east", "west"], (600, 1)).astype(object)
    numbers = random.standard_normal((600, 3), np.float32)
    demand = numbers.sum(axis=1) + (regions[:, 0] == "north")
    labels = np.array(["low", "middle", "high"])[np.digitize(demand, [-1, 1])]
    numbers[random.random(numbers.shape) < 0.05] = np.nan

    columns = ColumnTransformer(
        [
            ("region", OneHotEncoder(handle_unknown="ignore"), [0]),
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), [1, 2, 3]),
        ]
    )
    pipeline = make_pipeline(columns, RandomForestClassifier(20, max_depth=6, random_state=0))
    pipeline.fit(np.hstack([regions, numbers])[100:], labels[100:])
    return _convert(pipeline, path, {"region": regions[:100], "numbers": numbers[:100]})


def tfidf(path: Path) -> list[Feeds]:
    sentences = np.array(samples.SENTENCES, object)
    topics = ["nature", "work", "nature", "home", "work", "nature", "home", "work"]
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=50))
    pipeline.fit(sentences, topics)

    # The converter's default locale, en_US.UTF-8, is one that many machines lack.
    options = {"tfidfvectorizer__locale": "C.UTF-8"}
    return _convert(pipeline, path, {"text": sentences[:, None]}, **options)
