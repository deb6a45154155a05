{{ config(
    materialized='incremental',
    incremental_strategy='insert_overwrite',
    file_format='parquet',
    partition_by='dt',
    tblproperties={'partition.end-input-to-done': true},
) }}

select customer, count(*) as orders, sum(amount) as revenue, dt
from {{ source('shop', 'orders') }}
where dt = '{{ modules.datetime.date.fromisoformat(env_var("DAY")) }}'
group by customer, dt
