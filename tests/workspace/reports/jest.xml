<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="2" errors="0" time="0.423">
  <testsuite name="totals" errors="0" failures="2" skipped="1" timestamp="2026-12-29T00:13:12" time="0.233" tests="4">
    <testcase classname="totals sum" name="totals sum" time="0.003">
    </testcase>
    <testcase classname="totals refund" name="totals refund" time="0.002">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: -2
Received: 2
    at Object.toBe (/shop/j/totals.test.js:1:105)
    at new Promise (&lt;anonymous&gt;)</failure>
    </testcase>
    <testcase classname="totals tax" name="totals tax" time="0">
      <skipped/>
    </testcase>
    <testcase classname="totals round" name="totals round" time="0">
      <failure>TypeError: {}.halfUp is not a function
    at Object.halfUp (/shop/j/totals.test.js:1:173)
    at new Promise (&lt;anonymous&gt;)</failure>
    </testcase>
  </testsuite>
</testsuites>