<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report-3.0.xsd" version="3.0" name="shop.TotalsTest" time="0.016" tests="3" errors="1" skipped="0" failures="1">
  <testcase name="refund" classname="shop.TotalsTest" time="0.127">
    <failure message="expected: &lt;-2&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <-2> but was: <2>
	at shop.TotalsTest.refund(TotalsTest.java:5)
]]></failure>
    <rerunFailure message="expected: &lt;-2&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <-2> but was: <2>
	at shop.TotalsTest.refund(TotalsTest.java:5)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="sum" classname="shop.TotalsTest" time="0.001"/>
  <testcase name="tax" classname="shop.TotalsTest" time="0.0">
    <skipped message="later"/>
  </testcase>
  <testcase name="flaky" classname="shop.TotalsTest" time="0.001">
    <flakyFailure message="expected: &lt;2&gt; but was: &lt;1&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <2> but was: <1>
	at shop.TotalsTest.flaky(TotalsTest.java:8)
]]></stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="round" classname="shop.TotalsTest" time="0.011">
    <error message="shop.Rounding" type="java.lang.ClassNotFoundException"><![CDATA[java.lang.ClassNotFoundException: shop.Rounding
	at shop.TotalsTest.round(TotalsTest.java:7)
]]></error>
    <rerunError message="shop.Rounding" type="java.lang.ClassNotFoundException">
      <stackTrace><![CDATA[java.lang.ClassNotFoundException: shop.Rounding
	at shop.TotalsTest.round(TotalsTest.java:7)
]]></stackTrace>
    </rerunError>
  </testcase>
</testsuite>