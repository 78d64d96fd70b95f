<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1">
  <testsuite name="shop">
    <testsuite name="cart">
      <testcase classname="shop.CartTest" name="adds" time="1,234.5"/>
      <testcase classname="shop.CartTest" name="retries"><flakyFailure/><flakyError/></testcase>
      <testcase classname="shop.CartTest" name="later" status="disabled"/>
      <testcase classname="shop.CartTest" name="totals é" file="CartTest.java" line="12">
        <failure type="AssertionError" message="1 is not 2">at CartTest.java:14</failure>
        <rerunFailure/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
