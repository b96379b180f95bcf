<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="3" failures="1" errors="0" uuid="b7ea8c49-4bf8-4999-b9e2-c448d70d504b" timestamp="2026-12-29T00:25:09.634+00:00" time="0.026">
    <testsuite name="shop" tests="3" disabled="0" errors="0" failures="1">
        <testcase name="refund" classname="shop" timestamp="2026-12-29T00:25:09.634+00:00" time="0.007">
            <failure message="thread &apos;refund&apos; (13441) panicked at src/lib.rs:2:23" type="test failure with exit code 101">thread &apos;refund&apos; (13441) panicked at src/lib.rs:2:23:
assertion `left == right` failed
  left: 2
 right: -2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-29T00:25:09.646+00:00" time="0.009" message="thread &apos;refund&apos; (13446) panicked at src/lib.rs:2:23" type="test failure with exit code 101">thread &apos;refund&apos; (13446) panicked at src/lib.rs:2:23:
assertion `left == right` failed
  left: 2
 right: -2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test refund ... FAILED

failures:

failures:
    refund

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;refund&apos; (13446) panicked at src/lib.rs:2:23:
assertion `left == right` failed
  left: 2
 right: -2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test refund ... FAILED

failures:

failures:
    refund

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;refund&apos; (13441) panicked at src/lib.rs:2:23:
assertion `left == right` failed
  left: 2
 right: -2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
        <testcase name="flaky" classname="shop" timestamp="2026-12-29T00:25:09.648+00:00" time="0.008">
            <flakyFailure timestamp="2026-12-29T00:25:09.639+00:00" time="0.007" message="thread &apos;flaky&apos; (13443) panicked at src/lib.rs:4:22" type="test failure with exit code 101">thread &apos;flaky&apos; (13443) panicked at src/lib.rs:4:22:
assertion `left == right` failed
  left: &quot;1&quot;
 right: &quot;2&quot;
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test flaky ... FAILED

failures:

failures:
    flaky

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;flaky&apos; (13443) panicked at src/lib.rs:4:22:
assertion `left == right` failed
  left: &quot;1&quot;
 right: &quot;2&quot;
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </flakyFailure>
        </testcase>
        <testcase name="sum" classname="shop" timestamp="2026-12-29T00:25:09.655+00:00" time="0.006">
        </testcase>
    </testsuite>
</testsuites>
