variables:
  LAST: {value: 0, persist: true}
tasks:
  take:
    run: ffwhere 'id > $$LAST' orders.csv -o new.csv
  highest:
    after: take
    when: take.written > 0
    run: ffagg -e 'id = MAX(id)' --out-header=false new.csv -o -
    capture: LAST
