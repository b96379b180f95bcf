<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1" time="0.133" timestamp="2026-12-29T00:13:11.619527+00:00" hostname="vm"><testcase classname="" name="tests.test_discounts" time="0.000"><error message="collection failure">ImportError while importing test module '/shop/tests/test_discounts.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_discounts.py:1: in &lt;module&gt;
    import discounts
E   ModuleNotFoundError: No module named 'discounts'</error></testcase></testsuite></testsuites>