# The questions that `dbt init` asks.
fixed:
  type: lochan
prompts:
  warehouse:
    hint: a directory, or s3://bucket/prefix
  schema:
    hint: the lochan database that dbt builds in
  threads:
    type: int
    default: 2
