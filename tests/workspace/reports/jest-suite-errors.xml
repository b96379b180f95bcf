<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="2" errors="1" time="0.281">
  <testsuite name="totals" errors="0" failures="2" skipped="1" timestamp="2026-12-29T00:13:13" time="0.104" tests="4">
    <testcase classname="totals sum" name="totals sum" time="0.002">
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
    <testcase classname="totals round" name="totals round" time="0.001">
      <failure>TypeError: {}.halfUp is not a function
    at Object.halfUp (/shop/j/totals.test.js:1:173)
    at new Promise (&lt;anonymous&gt;)</failure>
    </testcase>
  </testsuite>
  <testsuite name="j/discounts.test.js" errors="1" failures="0" skipped="0" timestamp="1970-01-01T00:00:00" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="j/discounts.test.js" time="0">
      <error>  ● Test suite failed to run

    Cannot find module &apos;./discounts&apos; from &apos;discounts.test.js&apos;

    However, Jest was able to find:
    	&apos;./discounts.test.js&apos;

    You might want to include a file extension in your import, or update your &apos;moduleFileExtensions&apos;, which is currently [&apos;js&apos;, &apos;mjs&apos;, &apos;cjs&apos;, &apos;jsx&apos;, &apos;ts&apos;, &apos;mts&apos;, &apos;cts&apos;, &apos;tsx&apos;, &apos;json&apos;, &apos;node&apos;].

    See https://jestjs.io/docs/configuration#modulefileextensions-arraystring
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="j/discounts.test.js" time="0">
      <failure>{&quot;code&quot;:&quot;MODULE_NOT_FOUND&quot;,&quot;hint&quot;:&quot;\n\nHowever, Jest was able to find:\n\t&apos;./discounts.test.js&apos;\n\nYou might want to include a file extension in your import, or update your &apos;moduleFileExtensions&apos;, which is currently [&apos;js&apos;, &apos;mjs&apos;, &apos;cjs&apos;, &apos;jsx&apos;, &apos;ts&apos;, &apos;mts&apos;, &apos;cts&apos;, &apos;tsx&apos;, &apos;json&apos;, &apos;node&apos;].\n\nSee https://jestjs.io/docs/configuration#modulefileextensions-arraystring&quot;,&quot;requireStack&quot;:[&quot;/shop/j/discounts.test.js&quot;],&quot;siblingWithSimilarExtensionFound&quot;:true,&quot;moduleName&quot;:&quot;./discounts&quot;,&quot;_originalMessage&quot;:&quot;Cannot find module &apos;./discounts&apos; from &apos;discounts.test.js&apos;&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>