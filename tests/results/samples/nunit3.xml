<test-run result="Failed" total="4">
  <test-suite name="Cart" fullname="Shop.Cart" result="Failed" site="Child">
    <failure><message>One or more child tests had errors</message></failure>
    <test-case name="Adds" result="Passed" duration="0.5"/>
    <test-case name="Warns" result="Warning"/>
    <test-case name="Later" result="Skipped" label="Ignored"/>
    <test-case name="totals é" result="Failed"><failure><message><![CDATA[1 is not 2]]></message></failure></test-case>
  </test-suite>
</test-run>
