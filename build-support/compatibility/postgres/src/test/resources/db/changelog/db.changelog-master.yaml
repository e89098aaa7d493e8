databaseChangeLog:
  - changeSet:
      id: authors
      author: shop
      changes:
        - sql:
            sql: CREATE TABLE author (id bigint PRIMARY KEY)
