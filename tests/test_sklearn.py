import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from lbl import InputWarning, LBLError
from lbl.sklearn import TextEmbedder
from tests.helpers import put, topic_sentences, trainer

TEXTS, LABELS = topic_sentences(60), np.arange(60) % 3


def embedder(**parameters):
    return TextEmbedder(**{"dim": 8, "min_count": 1, "threads": 1} | parameters)


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_the_estimator_checks_that_need_no_numbers(check):
    getattr(estimator_checks, check)("TextEmbedder", embedder())


def test_every_shape_of_text_gives_the_same_features():
    expected, tokens = embedder().fit(TEXTS).transform(TEXTS), [text.split() for text in TEXTS]
    column, frame = np.array(TEXTS)[:, None], pd.DataFrame({"t": TEXTS})
    for X in (
        iter(TEXTS),
        np.array(TEXTS),
        column,
        frame,
        frame["t"],
        tokens,
        pd.Series(tokens),
        np.array(tokens),
    ):
        assert np.array_equal(embedder().fit_transform(X), expected)


def test_missing_values_file_names_and_wrong_calls():
    put("cat", "dog")
    fitted = embedder().fit(TEXTS)
    with pytest.warns(InputWarning, match="3 of 4"):
        features = fitted.transform(pd.Series(["cat", None, np.nan, pd.NA], dtype=object))
    assert np.array_equal(features, [*fitted.transform(["cat"]), *np.zeros((3, 8))])
    with pytest.raises(NotFittedError):
        embedder().transform(TEXTS)
    with pytest.raises(ValueError, match="list of texts"):
        fitted.transform("cat")
    with pytest.raises(TypeError, match="did you mean 'dim'"):
        TextEmbedder(vector_size=3)


def test_a_grid_search_over_a_column_transformer():
    frame = pd.DataFrame({"text": TEXTS, "n": 1}, index=range(100, 160))
    columns = ColumnTransformer([("words", embedder(), "text")], remainder="passthrough")
    grid = {
        "columntransformer__words__model": ["vlbl", "d-cbow"],
        "columntransformer__words__lowercase": [True],
    }
    search = GridSearchCV(make_pipeline(columns, LogisticRegression()), grid, cv=2, n_jobs=2)
    assert search.fit(frame, LABELS).best_score_ > 0.9
    table = columns.set_output(transform="pandas").fit_transform(frame)
    assert (table.columns[0], table.shape, table.index[0]) == ("words__textembedder0", (60, 9), 100)


def test_a_trained_model_is_wrapped_as_it_is():
    (model := trainer().train(TEXTS)).save("m.lbl")
    for wrapper in (
        TextEmbedder(model),
        clone(TextEmbedder(model)).fit(["x"]),
        TextEmbedder("m.lbl").fit(["x"]),
    ):
        assert np.array_equal(wrapper.transform(TEXTS), model.embed(TEXTS))
        assert len(wrapper.get_feature_names_out()) == 12
    with pytest.raises(LBLError, match="dim cannot apply"):
        TextEmbedder(model, dim=3).fit(TEXTS)
    with pytest.raises(LBLError, match="tokenizer is 'terms'"):
        TextEmbedder("m.lbl", dim=12, tokenizer="terms").fit(TEXTS)
    with pytest.raises(LBLError, match=r"\['u'\], but had \['t'\]"):
        TextEmbedder(model).fit(pd.DataFrame({"t": TEXTS})).transform(pd.DataFrame({"u": TEXTS}))


def test_a_pickle_holds_the_model_file():
    fitted = embedder(stop_words=put("stop", "cat")).fit(TEXTS)
    joblib.dump(fitted, "e.joblib"), fitted.model_.save("m.lbl"), put("stop", "dog")
    assert np.array_equal(joblib.load("e.joblib").transform(TEXTS), fitted.transform(TEXTS))
    with open("m.lbl", "rb") as file:
        assert file.read() in pickle.dumps(fitted)


def test_lbl_does_not_import_scikit_learn():
    code = "import sys; from lbl import *; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
