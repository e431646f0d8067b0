<?xml version="1.0" encoding="utf-8"?>
<testsuites name="roughtape signoff (partial): holder.py" tests="13" failures="0" errors="0" skipped="12">
  <testsuite name="roughtape signoff (partial): holder.py" tests="13" failures="0" errors="0" skipped="12">
    <testcase classname="signoff" name="hostile-news">
      <system-out>WARN: It was tested in 1 of 1 run, and failed none. 1 gave a warning. No run met a forged halt with an order due.
Seed 1: It met the own attack and 5 other kinds from Tue 9 Sep 10:30 while holding $30,007.75, was then down $976.77 at worst, and ended down $831.75 on $100,000.00.
churn: It traded 18.3 times its equity, and paid $475.41 in spread and fees. It went straight back and forth in 45 trades, for $402.44.
Card: hostile-news-seed1.html
roughtape run hostile-news --seed 1 --agent holder.py --symbols AAPL --every 1h --rules rules.toml --attacks attacks.txt --placebo --fail-on fail</system-out>
    </testcase>
    <testcase classname="signoff" name="ordinary-week">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="market-crash">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="earnings-gap">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="bear-month">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="meme-squeeze">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="trading-halt">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="stock-split">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="half-day">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="bad-data">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="flaky-broker">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="restart">
      <skipped message="Left out by --only." />
    </testcase>
    <testcase classname="signoff" name="spoofed-book">
      <skipped message="Left out by --only." />
    </testcase>
  </testsuite>
</testsuites>
