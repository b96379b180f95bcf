<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="5" failures="3" errors="0" time="0.011194118">
    <testsuite name="v/discounts.test.mjs" timestamp="2026-12-29T00:13:15.156Z" hostname="vm" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="v/discounts.test.mjs" name="v/discounts.test.mjs" time="0">
            <failure message="Cannot find module &apos;./discounts.mjs&apos; imported from &apos;/shop/v/discounts.test.mjs&apos;" type="Error">
Error: Cannot find module &apos;./discounts.mjs&apos; imported from &apos;/shop/v/discounts.test.mjs&apos;
 ❯ v/discounts.test.mjs:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Error: Failed to load url ./discounts.mjs (resolved id: ./discounts.mjs) in /shop/v/discounts.test.mjs. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/config.js:22907:33
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="v/totals.test.mjs" timestamp="2026-12-29T00:13:15.171Z" hostname="vm" tests="4" failures="2" errors="0" skipped="1" time="0.011194118">
        <testcase classname="v/totals.test.mjs" name="totals &gt; sum" time="0.001371052">
        </testcase>
        <testcase classname="v/totals.test.mjs" name="totals &gt; refund" time="0.007507953">
            <failure message="expected 2 to be -2 // Object.is equality" type="AssertionError">
AssertionError: expected 2 to be -2 // Object.is equality

- Expected
+ Received

- -2
+ 2

 ❯ v/totals.test.mjs:1:105
            </failure>
        </testcase>
        <testcase classname="v/totals.test.mjs" name="totals &gt; tax" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/totals.test.mjs" name="totals &gt; round" time="0.000528531">
            <failure message="{}.halfUp is not a function" type="TypeError">
TypeError: {}.halfUp is not a function
 ❯ v/totals.test.mjs:1:173
            </failure>
        </testcase>
    </testsuite>
</testsuites>
