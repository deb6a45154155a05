shop:
  target: lake
  outputs:
    lake:
      type: lochan  # Without a warehouse or a catalog here, LOCHAN_WAREHOUSE and LOCHAN_CATALOG give them.
      schema: shop
