set -e
ffagg -g customer -e 'latest = city' "$1" |
  fflookup --with dim.csv -k customer --return key,city |
  ffroute --when 'ISNULL(key)' --to new.csv \
    --when 'NOT ISNULL(key) AND DECODE(city, latest, FALSE, TRUE)' --to changed.csv \
    --default unchanged.csv
ffmap -e 'city = latest' --keep customer,city new.csv |
  ffseq --name key --start 100 --state dim.state -o inserts.csv
ffmap -e 'city = latest' --keep key,customer,city changed.csv -o updates.csv
ffsort -u -k key updates.csv inserts.csv dim.csv -o dim.csv
