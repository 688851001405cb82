tasks:
  load:
    run: |
      ffdrop in --marker .done --archive archive --failed failed \
        --run 'ffsrc --schema orders.yaml | ffdst --append all.csv'
  report:
    after: load
    run: ffagg -e 'orders = COUNT(*)' -e 'total = SUM(amount)' all.csv -o report.csv
