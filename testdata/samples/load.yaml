params:
  LEAST: 1
tasks:
  load:
    run: ffwhere 'amount >= $$LEAST' monday.csv | ffdst --append loaded.csv
  late:
    after: load
    run: |
      ffwhere 'amount >= $$LEAST' tuesday.csv | ffdst --append loaded.csv
      ffwhere 'amount >= $$LEAST' wednesday.csv | ffdst --append loaded.csv
  rank:
    after: late
    when: load.written > 0
    run: ffrank -k amount --top 2 loaded.csv
  alarm:
    after: rank
    when: workflow.status = 'failed'
    command: touch alarm.flag
