<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="2" errors="1" time="1.491651">
	<testsuite tests="4" failures="2" time="0.003000" name="shop/totals" timestamp="2026-12-29T00:13:15Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="shop/totals" name="TestRefund/euro" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestRefund/euro&#xA;    totals_test.go:4: got 2, want -2&#xA;    --- FAIL: TestRefund/euro (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/totals" name="TestRefund" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestRefund&#xA;--- FAIL: TestRefund (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop/totals" name="TestTax" time="0.000000">
			<skipped message="=== RUN   TestTax&#xA;    totals_test.go:5: later&#xA;--- SKIP: TestTax (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="shop/totals" name="TestSum" time="0.000000"></testcase>
	</testsuite>
</testsuites>