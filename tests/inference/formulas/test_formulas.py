import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it
from intertemporal.inference.formulas.columns import evaluate_formula

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "participant": np.repeat(list("abcdef"), 10),
        "chose_later": RNG.integers(2, size=60),
        "group": np.repeat(["treated", "control"], 30),
        "age": RNG.uniform(20, 60, 60),
        "session": np.tile([1, 2, 3], 20),
    }
)
FITTED_MASK = np.ones(60, bool)
AGE, IS_TREATED = FRAME["age"].to_numpy(), (FRAME["group"] == "treated").to_numpy()


def standardize(x):
    return (x - x.mean()) / x.std()


def test_conditions_are_indicators_and_covariates_are_centred_before_products():
    columns = evaluate_formula("~ group * age", FRAME, FITTED_MASK)
    product = IS_TREATED * (AGE - AGE.mean())
    assert columns.names == ["Intercept", "group[T.treated]", "age", "group[T.treated]:age"]
    expected = [np.ones(60), IS_TREATED, standardize(AGE), product / product.std()]
    np.testing.assert_allclose(columns.matrix.T, expected)
    np.testing.assert_allclose(columns.scales, [1, 1, AGE.std(), product.std()])


@settings(max_examples=10)
@given(factor=st.floats(1e-9, 1e9), origin=st.floats(-1e4, 1e4))
def test_matrix_is_invariant_to_covariate_unit_and_origin(factor, origin):
    rescaled = FRAME.assign(age=(AGE + origin) * factor)
    columns, expected = (
        evaluate_formula("~ group * age", x, FITTED_MASK) for x in (rescaled, FRAME)
    )
    np.testing.assert_allclose(columns.matrix, expected.matrix, atol=1e-9)


@pytest.mark.parametrize(
    "name",
    ["my age", "age.y", "Größe", "lambda", "income ($)", "a:b", "center", "C", "np", "{x}"],
)
def test_backticks_accept_any_column_name(name):
    columns = evaluate_formula(f"~ `{name}`", FRAME.assign(**{name: AGE**2}), FITTED_MASK)
    assert columns.variables == {name}
    np.testing.assert_allclose(columns.matrix[:, 1], standardize(AGE**2))


def test_unused_columns_do_not_shadow_functions():
    frame = FRAME.assign(center="Ghent", log=1, C=2, **{"my age": AGE})
    columns = evaluate_formula("~ log(`my age`) + C(session)", frame, FITTED_MASK)
    np.testing.assert_allclose(columns.matrix[:, 1], standardize(np.log(AGE)))


@pytest.mark.parametrize(
    ("formula", "values", "expected_names"),
    [
        ("x", ["b", "c", "a"], ["x[T.b]", "x[T.c]"]),
        ("x", pd.Categorical(["b", "c", "a"], ["unused", "c", "b", "a"]), ["x[T.b]", "x[T.a]"]),
        ("x", [True, False, True], ["x[T.True]"]),
        ("x", np.array([1, 2, 5], object), ["x"]),
        ("C(x)", [10, 2, 1], ["C(x)[T.2]", "C(x)[T.10]"]),
        ("C(x, contr.sum)", ["b", "a", "a"], ["C(x, contr.sum)[S.a]"]),
    ],
)
def test_levels_keep_declared_order_or_are_sorted(formula, values, expected_names):
    frame = pd.concat([pd.DataFrame({"x": values})] * 20, ignore_index=True)
    assert evaluate_formula(formula, frame, FITTED_MASK).names[1:] == expected_names


@pytest.mark.parametrize("formula", ["~ group * age", "~ poly(age, 2) + C(session)"])
def test_unfitted_trials_do_not_affect_columns(formula):
    unfitted = FRAME.head(3).assign(
        age=[1e4, np.nan, 30], group=["control", "control", "aborted"], session=[1, 1, 0]
    )
    frame = pd.concat([FRAME, unfitted], ignore_index=True)
    columns, expected = (
        evaluate_formula(formula, frame, np.arange(63) < 60),
        evaluate_formula(formula, FRAME, FITTED_MASK),
    )
    assert columns.names == expected.names
    np.testing.assert_allclose(columns.matrix[:60], expected.matrix)
    assert list(np.isnan(columns.matrix[60:]).any(axis=1)) == [False, True, True]


@pytest.mark.parametrize("term", ["age", "log(age)", "scale(age)", "poly(age, 2)", "bs(age, df=4)"])
def test_average_uses_fitted_centres(term):
    columns = evaluate_formula(f"~ {term}", FRAME, FITTED_MASK)
    assert columns.variables == {"age"}
    np.testing.assert_allclose(
        columns.compute_average(FRAME.assign(age=AGE[7])), columns.matrix[7], atol=1e-9
    )


@pytest.mark.parametrize(
    ("formula", "x", "message"),
    [
        ("~ agee", 0, "Unknown column.*Did you mean 'age'"),
        ("~ log", 0, "Unknown column"),
        ("k ~ age", 0, "nothing left of '~'"),
        ("~ 0 + group", 0, "with an intercept"),
        ("~ age + (1 | participant)", 0, "vary by participant automatically"),
        ("~ log(age", 0, r"^[^\x1b]*Write it as"),
        ("~ log(group)", 0, "Cannot use the formula"),
        ("~ C(group, contr.treatment('placebo'))", 0, "placebo.*not among"),
        ("~ C(session, levels=[1, 2])", 0, "outside of the nominated levels"),
        ("~ print(age)", 0, "cannot compute"),
        ("~ I(age.mean())", 0, "cannot compute"),
        ("~ chose_later", 0, "the response"),
        ("~ participant", 0, "separate parameters"),
        ("~ x", 0, "never varies"),
        ("~ x", np.where(np.arange(60) == 4, np.nan, AGE), "missing in row 4.*choices.select"),
        ("~ log(x)", -AGE, r"not finite in row 0.*log\(abs"),
        ("~ x", ["21", "34", "55", "unknown"] * 15, "mostly numbers.*'unknown'"),
        ("~ C(age)", 0, "60 levels.*limit is 50"),
        ("~ x * C(session)", [f"item {i % 40}" for i in range(60)], "limit is 100"),
        ("~ age + x", 2 * AGE + 1, "x is constant or collinear"),
        ("~ I(x / age)", 0.1 * AGE, "is constant or collinear"),
    ],
)
def test_invalid_formula_error_messages(formula, x, message):
    with pytest.raises(it.InputError, match=message):
        evaluate_formula(formula, FRAME.assign(x=x), FITTED_MASK)


@pytest.mark.parametrize(
    "term",
    [
        "I('`' == print('executed') == '`')",
        'I(age == "`" + str(print("executed")) + "`")',
        "{print('executed')}",
        "I([print('executed') for x in age])",
        "I((lambda: print('executed'))())",
        "I(f'{print(1)}' == group)",
        "I(age.__class__)",
        "C(group, print('executed'))",
        "C(group, contr.treatment(print('executed')))",
        "poly(age, degree=print('executed'))",
        "scale(age, _state={})",
        "scale(age, **{'center': 1})",
        "log(age, age)",
        "np.load('file.npy')",
        "I('%9999999999d' % age)",
        "I(age * 9**9**9)",
        "poly(age, 1000000)",
        "bs(age, df=1000000)",
        "(age + group + session)**99",
        "age**1000000000",
        pytest.param("I(" + "-" * 2000 + "age)", id="deep"),
        pytest.param("age + " * 2000 + "age", id="long"),
    ],
)
def test_unsupported_expressions_are_rejected(term, capsys):
    with pytest.raises(it.InputError):
        evaluate_formula(f"~ {term}", FRAME, FITTED_MASK)
    assert capsys.readouterr().out == ""


def test_formulaic_never_evaluates_python(monkeypatch):
    monkeypatch.delattr("formulaic.materializers.base.stateful_eval")
    columns = evaluate_formula(
        "~ C(session, contr.sum) * I(group == 'treated') + log(age / 10)", FRAME, FITTED_MASK
    )
    np.testing.assert_allclose(columns.matrix[:, 4], standardize(np.log(AGE)))


def test_column_named_like_code_is_only_looked_up(capsys):
    columns = evaluate_formula(
        "~ `print(1)` + log(`print(1)`)", FRAME.assign(**{"print(1)": AGE}), FITTED_MASK
    )
    np.testing.assert_allclose(columns.matrix[:, 1], standardize(AGE))
    assert capsys.readouterr().out == ""
