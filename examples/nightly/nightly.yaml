# Collects the shops' orders, and publishes all orders to date with their customers and tax.
name: nightly
dir: .

# A parameter with no value must be given. nightly.prm has them all.
params:
  DROP:
  TARGET:
  SMTP:
  MAIL_FROM:
  MAIL_TO:
  COUNTRY:
  VAT:

mail:
  server: $$SMTP
  from: $$MAIL_FROM

tasks:
  # Only this task appends to the data of earlier nights. The others rebuild their output from its orders.csv.
  collect:
    run: |
      ffdrop "$DROP" --match 'orders-*.csv' --marker .done --skip-duplicates \
        --archive archive --failed failed --run '
          ffsrc --footer-match "^TRL," --expect-count 2 --expect-sum amount=3 "$FF_FILE" |
            ffdst --append data/orders.csv'
    timeout: 1h

  lookup:
    after: collect
    run: |
      fflookup --with customers.csv -k customer --return name,country --require-match \
        --rejects data/unknown.csv data/orders.csv -o data/named.csv

  split:
    after: lookup
    run: |
      ffroute --when 'country = $$COUNTRY' --to data/domestic.csv \
        --default data/export.csv data/named.csv

  domestic:
    after: split
    run: |
      ffmap -e 'tax = ROUND(amount * $$VAT, 2)' data/domestic.csv |
        ffsort -k id -o data/domestic-taxed.csv

  export:
    after: split
    run: |
      ffmap -e 'tax = 0.00' data/export.csv |
        ffsort -k id -o data/export-taxed.csv

  publish:
    after: [domestic, export]
    run: |
      ffmerge -k id data/domestic-taxed.csv data/export-taxed.csv \
        --footer-text 'TRL,{count},{sum:amount}' -o "$TARGET/orders.csv"
    retries: 2
    retry-wait: 1m

  unmatched:
    after: lookup
    when: lookup.rejected > 0
    email:
      to: $$MAIL_TO
      subject: "${workflow.name}: orders with no known customer: ${lookup.rejected}"
      body: They are left out until customers.csv has their customers.
      attach: data/unknown.csv

  alert:
    after: [publish, unmatched]
    when: workflow.status = 'failed'
    email:
      to: $$MAIL_TO
      subject: ${workflow.name} failed
      body: |
        ${workflow.errors}

        Fix the cause, and run it again with --recover.
      attach: ${workflow.log}
    retries: 2
    retry-wait: 1m
