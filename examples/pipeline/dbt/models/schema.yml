sources:
  - name: shop
    tables:
      - name: orders

models:
  - name: daily_revenue
    columns:
      - name: customer
        data_tests: [not_null]
