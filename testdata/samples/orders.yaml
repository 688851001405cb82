delimiter: ','
header: true
columns:
  - {name: id, type: integer, nullable: false}
  - {name: item, type: text}
  - {name: amount, type: decimal}
