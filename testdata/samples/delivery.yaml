columns:
  - {name: id, type: integer, nullable: false}
  - {name: qty, type: integer}
  - {name: due, type: date}
