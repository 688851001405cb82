columns:
  - {name: id, type: integer, width: 4, pad: zero, nullable: false}
  - {name: name, type: text, width: 10}
  - {name: amount, type: decimal, width: 8, pad: zero, implied-decimals: 2, sign: overpunch}
  - {name: paid, type: date, width: 8, format: YYYYMMDD}
