name: dbt_lochan
config-version: 2
macro-paths: [macros]
