"""Inputs on which a parser once took quadratic time or worse. Each is for a target of the fuzzer."""

from limits_rig import capped

from couldfail.core.globs import matches


def test_a_glob_of_many_stars():
    assert not capped(matches, "a" * 200 + "b-", ["**a" * 40 + "b", "*a" * 40 + "b"])
