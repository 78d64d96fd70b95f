<test-results total="3" failures="1" not-run="1">
  <test-suite name="Cart" result="Failure" success="False">
    <results>
      <test-case name="Adds" executed="True" result="Success" success="True" time="0,5"/>
      <test-case name="Old" executed="True" success="True"/>
      <test-case name="Later" executed="False" result="Ignored"/>
      <test-case name="totals é" executed="True" result="Failure"><failure><message>1 is not 2</message></failure></test-case>
    </results>
  </test-suite>
</test-results>
