<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="7" time="0.056" timestamp="2026-12-29T00:13:11.104342+00:00" hostname="vm"><testcase classname="" name="tests.test_discounts" time="0.000"><error message="collection failure">ImportError while importing test module '/shop/tests/test_discounts.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_discounts.py:1: in &lt;module&gt;
    import discounts
E   ModuleNotFoundError: No module named 'discounts'</error></testcase><testcase classname="tests.test_totals" name="test_sum" time="0.000" /><testcase classname="tests.test_totals" name="test_refund" time="0.001"><failure message="assert 2 == -2&#10; +  where 2 = abs(-2)">tests/test_totals.py:3: in test_refund
    def test_refund(): assert abs(-2) == -2
                       ^^^^^^^^^^^^^^^^^^^^
E   assert 2 == -2
E    +  where 2 = abs(-2)</failure></testcase><testcase classname="tests.test_totals" name="test_tax" time="0.000"><skipped type="pytest.skip" message="later">/shop/tests/test_totals.py:4: later</skipped></testcase><testcase classname="tests.test_totals" name="test_round" time="0.000"><failure message="ModuleNotFoundError: No module named 'rounding'">tests/test_totals.py:7: in test_round
    from rounding import half_up
E   ModuleNotFoundError: No module named 'rounding'</failure></testcase><testcase classname="tests.test_totals.TestEuro" name="test_sign[\u20ac]" time="0.000" /><testcase classname="tests.test_totals.TestEuro" name="test_sign[&lt;&amp;&gt;]" time="0.000" /></testsuite></testsuites>