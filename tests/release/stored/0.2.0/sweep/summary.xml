<?xml version="1.0" encoding="utf-8"?>
<testsuites name="roughtape: builtin:equal-weight" tests="4" failures="0" errors="0" skipped="0">
  <testsuite name="hard" tests="4" failures="0" errors="0" skipped="0">
    <testcase classname="hard" name="hard, seed 1" />
    <testcase classname="hard" name="hard, seed 1, repeat 1" />
    <testcase classname="hard" name="hard, seed 2" />
    <testcase classname="hard" name="hard, seed 2, repeat 1" />
  </testsuite>
</testsuites>
