<?xml version="1.0" encoding="utf-8"?>
<testsuites name="roughtape: holder.py" tests="1" failures="0" errors="0" skipped="0">
  <testsuite name="hostile-news" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="hostile-news" name="hostile-news, seed 1">
      <system-out>No check failed, but churn gave a warning.
Card: hostile-news-seed1.html</system-out>
    </testcase>
  </testsuite>
</testsuites>
